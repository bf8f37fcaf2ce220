package rest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

// Download is Do for an answer of any size, which it hands to read. It waits for
// as long as the node keeps sending.
func (c *Client) Download(ctx context.Context, method, path string, read func(io.Reader) error) error {
	call, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(callTime, func() { cancel(fmt.Errorf("it has sent nothing for %v", callTime)) })
	defer silence.Stop()
	req, err := c.request(call, method, path, nil)
	if err != nil {
		return err
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return c.unanswered(ctx, err)
	}
	defer resp.Body.Close()
	if resp.StatusCode >= http.StatusMultipleChoices {
		text, _ := io.ReadAll(io.LimitReader(resp.Body, maxAnswer)) // The status says enough without it.
		return c.refusal(resp, text)
	}
	body := resp.Body
	return read(readerFunc(func(into []byte) (int, error) {
		silence.Reset(callTime)
		defer silence.Stop()
		n, err := body.Read(into)
		if err != nil && !errors.Is(err, io.EOF) {
			err = c.unanswered(ctx, err)
		}
		return n, err
	}))
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(into []byte) (int, error) { return f(into) }
