package clientcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
)

// Bounds on the lines sent and not yet answered. At either, reading stops.
const (
	maxPendingLines = 10_000
	maxPendingBytes = 32 << 20
)

var errInterrupted = errors.New("interrupted before the end of the input")

// A receipt is the outcome of one line's send.
type receipt struct {
	line, size int
	err        error
}

// A sender keeps the books of one run of produce.
type sender struct {
	producer pulsar.Producer
	key      string
	// receipts has room for every pending line, so the client's callbacks never block.
	receipts chan receipt

	read, confirmed       int
	pending, pendingBytes int
	// failure is the first thing that went wrong. No line is sent after it.
	failure error
}

// sendLines sends each line of r and waits for the receipts, even after a
// failure or an interrupt, so that the count in its error is final.
func sendLines(ctx context.Context, producer pulsar.Producer, key string, r io.Reader) error {
	ctx, stopReading := context.WithCancel(ctx)
	defer stopReading()

	s := sender{producer: producer, key: key, receipts: make(chan receipt, maxPendingLines)}
	if err := s.run(ctx, readLines(ctx, r)); err != nil {
		return fmt.Errorf("%w (%d of %d lines read were confirmed)", err, s.confirmed, s.read)
	}
	return nil
}

func (s *sender) run(ctx context.Context, input <-chan line) error {
	silence := time.NewTimer(confirmTimeout)
	defer silence.Stop()

	ended := ctx.Done()
	for reading := true; reading || s.pending > 0; reading = reading && s.failure == nil {
		// A nil channel switches its case off.
		var (
			lines  <-chan line
			silent <-chan time.Time
		)
		if reading && s.ready() {
			lines = input
		}
		if s.pending > 0 {
			silent = silence.C
		}

		select {
		case l, more := <-lines:
			if s.pending == 0 {
				silence.Reset(confirmTimeout)
			}
			if reading = more; more {
				s.send(context.WithoutCancel(ctx), l)
			}
		case r := <-s.receipts:
			silence.Reset(confirmTimeout)
			s.settle(r)
		case <-ended:
			if cause := context.Cause(ctx); denied(cause) {
				return cause // No receipt will come.
			}
			if ended = nil; reading {
				s.failure = errInterrupted
			}
		case <-silent:
			return cmp.Or(s.failure, errSilent(confirmTimeout))
		}
	}
	return s.failure
}

// ready reports whether another line may be sent. Waiting receipts come first,
// since one may be a failure.
func (s *sender) ready() bool {
	return len(s.receipts) == 0 && s.pending < maxPendingLines && s.pendingBytes < maxPendingBytes
}

func (s *sender) send(ctx context.Context, l line) {
	s.read++
	if l.err != nil {
		s.fail(s.read, l.err)
		return
	}
	number, size := s.read, len(l.payload)
	s.pending++
	s.pendingBytes += size
	s.producer.SendAsync(ctx, &pulsar.ProducerMessage{Payload: l.payload, Key: s.key},
		func(_ pulsar.MessageID, _ *pulsar.ProducerMessage, err error) {
			s.receipts <- receipt{number, size, err}
		})
}

func (s *sender) settle(r receipt) {
	s.pending--
	s.pendingBytes -= r.size
	if r.err != nil {
		s.fail(r.line, r.err)
		return
	}
	s.confirmed++
}

func (s *sender) fail(line int, err error) {
	switch {
	case s.failure != nil:
	case errors.Is(err, pulsar.ErrMessageTooLarge):
		s.failure = fmt.Errorf("line %d is longer than the broker allows; shorten it or raise broker.max_message_size", line)
	case errors.Is(err, pulsar.ErrProducerClosed):
		s.failure = fmt.Errorf("line %d: the topic takes no more messages; see whether it was terminated or deleted, or has an exclusive producer", line)
	default:
		s.failure = fmt.Errorf("line %d: %w", line, err)
	}
}
