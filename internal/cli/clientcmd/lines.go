package clientcmd

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/geminga-mq/geminga/internal/config"
)

// A line is one message's payload, or the error that ended the input.
type line struct {
	payload []byte
	err     error
}

// readLines delivers r's lines on a channel, because a read from a terminal or
// pipe cannot be interrupted. It closes the channel at the end of the input.
func readLines(ctx context.Context, r io.Reader) <-chan line {
	lines := make(chan line)
	deliver := func(l line) bool {
		select {
		case lines <- l:
			return true
		case <-ctx.Done():
			return false
		}
	}
	go func() {
		scanner := bufio.NewScanner(r)
		scanner.Buffer(make([]byte, 64*config.KiB), int(config.MessageSizeLimit)+len("\r\n"))
		// After a read error the scanner still yields the line it had begun.
		for scanner.Scan() && scanner.Err() == nil {
			if !deliver(line{payload: bytes.Clone(scanner.Bytes())}) {
				return
			}
		}
		switch err := scanner.Err(); {
		case errors.Is(err, bufio.ErrTooLong):
			deliver(line{err: pulsar.ErrMessageTooLarge})
		case err != nil:
			deliver(line{err: err})
		default:
			close(lines)
		}
	}()
	return lines
}
