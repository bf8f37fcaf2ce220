package work

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// frozen is a transport on which the node of that name never answers.
type frozen string

func (f frozen) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Host == string(f) {
		<-req.Context().Done()
	}
	if err := req.Context().Err(); err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader("{}"))}, nil
}

func TestAClientLeavesANodeThatUsesUpItsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &Client{URLs: []string{"http://a", "http://b"}, Transport: frozen("a")}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := c.Join(ctx, &Declaration{Actor: "sums"})
		require.ErrorIs(t, err, context.DeadlineExceeded)

		ctx, cancel = context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err = c.Get(ctx, "sums", "k")
		require.NoError(t, err)
	})
}
