package perf

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/geminga-mq/geminga/internal/sleep"
)

const drainPoll = 5 * time.Millisecond

// send returns how many messages it has handed to the client.
func (r *Run) send(ctx context.Context, began time.Time, fail context.CancelCauseFunc) (count int64) {
	// The client's own wait for room cannot be cancelled safely.
	room := make(chan struct{}, r.Window*len(r.producers))
	for ; r.Count == 0 || count < r.Count; count++ {
		select {
		case <-ctx.Done():
			return count
		case room <- struct{}{}:
		}
		due := r.due(count, began, time.Now())
		if !pause(ctx, time.Until(due)) {
			return count
		}
		message := &pulsar.ProducerMessage{Payload: r.payloads.make(count, due)}
		if r.Keys > 0 {
			message.Key = strconv.FormatInt(count/int64(r.Topics)%int64(r.Keys), 10)
		}
		r.producers[count%int64(r.Topics)].SendAsync(context.WithoutCancel(ctx), message, func(_ pulsar.MessageID, _ *pulsar.ProducerMessage, err error) {
			if <-room; err != nil {
				fail(fmt.Errorf("a send has failed: %w", err))
				return
			}
			r.sent.add(r.Size, due, time.Now())
		})
	}
	return count
}

// pause reports whether ctx lasts that long.
func pause(ctx context.Context, d time.Duration) bool {
	if d > 0 {
		sleep.For(ctx, d)
	}
	return ctx.Err() == nil
}

// drain waits until all that was sent is confirmed, and received if that is the run's part.
func (r *Run) drain(ctx context.Context, count int64) error {
	var before int64
	for progressed := time.Now(); ; {
		sent, received := r.sent.total().Messages, count
		if r.mode.Receives {
			received = r.received.total().Messages
		}
		switch {
		case min(sent, received) >= count || !pause(ctx, drainPoll):
			return nil
		case sent+received > before:
			before, progressed = sent+received, time.Now()
		case time.Since(progressed) > drainTime:
			return fmt.Errorf("of %d messages, %d are unconfirmed and %d undelivered after %v; see the broker's log", count, count-sent, count-received, drainTime)
		}
	}
}

func (r *Run) receive(ctx context.Context, consumer pulsar.Consumer, end context.CancelCauseFunc) {
	for ctx.Err() == nil {
		message, err := consumer.Receive(ctx)
		if err == nil {
			err = consumer.Ack(message)
		}
		if err != nil {
			end(fmt.Errorf("receive: %w", err)) // It changes nothing once the run has ended.
			return
		}
		run, due, stamped := stampOf(message.Payload())
		if !stamped {
			due = message.PublishTime()
		}
		if r.mode.Sends && run != r.payloads.run {
			continue
		}
		if r.received.add(len(message.Payload()), due, time.Now()) == r.Count && !r.mode.Sends {
			end(nil)
		}
	}
}
