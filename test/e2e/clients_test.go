package e2e

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/backoff"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/test/rig"
)

// eager reconnects without the client's growing pauses.
type eager struct{}

func (eager) Next() time.Duration       { return 10 * time.Millisecond }
func (eager) IsMaxBackoffReached() bool { return false }
func (eager) Reset()                    {}

func eagerly() backoff.Policy { return eager{} }

// producer sends each message as an entry of its own, to orders by default.
func (f fixture) producer(opts pulsar.ProducerOptions) pulsar.Producer {
	f.t.Helper()
	opts.Topic, opts.DisableBatching, opts.BackOffPolicyFunc = cmp.Or(opts.Topic, orders), true, eagerly
	return f.Producer(opts)
}

// batcher sends to orders in batches that only their size or a flush ends.
func (f fixture) batcher(size uint) pulsar.Producer {
	f.t.Helper()
	return f.Producer(pulsar.ProducerOptions{Topic: orders, BatchingMaxMessages: size, BatchingMaxPublishDelay: time.Hour})
}

// consumer starts at the earliest and waits for the receipts of its acks. By
// default it subscribes to orders as billing.
func (f fixture) consumer(opts pulsar.ConsumerOptions) pulsar.Consumer {
	f.t.Helper()
	opts.Topic, opts.SubscriptionName = cmp.Or(opts.Topic, orders), cmp.Or(opts.SubscriptionName, billing)
	opts.SubscriptionInitialPosition, opts.AckWithResponse = pulsar.SubscriptionPositionEarliest, true
	opts.NackRedeliveryDelay, opts.NackPrecisionBit, opts.BackOffPolicyFunc = 10*time.Millisecond, new(int64(0)), eagerly
	return f.Consumer(opts)
}

func (f fixture) reader(from pulsar.MessageID, inclusive bool) pulsar.Reader {
	f.t.Helper()
	reader, err := f.Client().CreateReader(pulsar.ReaderOptions{
		Topic: orders, StartMessageID: from, StartMessageIDInclusive: inclusive, BackoffPolicyFunc: eagerly,
	})
	require.NoError(f.t, err)
	return reader
}

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	t.Cleanup(cancel)
	return ctx
}

// span returns the numbers from first up to, but without, end.
func span(first, end int) (numbers []int) {
	for n := first; n < end; n++ {
		numbers = append(numbers, n)
	}
	return numbers
}

func message(n int) *pulsar.ProducerMessage {
	return &pulsar.ProducerMessage{Payload: []byte(strconv.Itoa(n))}
}

func number(payload []byte) int {
	n, err := strconv.Atoi(string(payload))
	if err != nil {
		return -1
	}
	return n
}

func numbers(messages []pulsar.Message) (all []int) {
	for _, msg := range messages {
		all = append(all, number(msg.Payload()))
	}
	return all
}

// send returns once every number is confirmed.
func (f fixture) send(p pulsar.Producer, numbers ...int) []pulsar.MessageID {
	f.t.Helper()
	return f.sendAs(p, message, numbers...)
}

func (f fixture) sendAs(p pulsar.Producer, build func(int) *pulsar.ProducerMessage, numbers ...int) []pulsar.MessageID {
	f.t.Helper()
	ctx, ids, errs := patient(f.t), make([]pulsar.MessageID, len(numbers)), make([]error, len(numbers))
	var answered sync.WaitGroup
	answered.Add(len(numbers))
	for i, n := range numbers {
		p.SendAsync(ctx, build(n), func(id pulsar.MessageID, _ *pulsar.ProducerMessage, err error) {
			ids[i], errs[i] = id, err
			answered.Done()
		})
	}
	require.NoError(f.t, p.FlushWithCtx(ctx))
	answered.Wait()
	require.NoError(f.t, errors.Join(errs...))
	return ids
}

func (f fixture) take(next func(context.Context) (pulsar.Message, error), count int) (messages []pulsar.Message) {
	f.t.Helper()
	for ctx := patient(f.t); len(messages) < count; {
		msg, err := next(ctx)
		require.NoError(f.t, err, "%d of %d messages have come", len(messages), count)
		messages = append(messages, msg)
	}
	return messages
}

// expect receives exactly these numbers next, in order.
func (f fixture) expect(c pulsar.Consumer, want ...int) []pulsar.Message {
	f.t.Helper()
	messages := f.take(c.Receive, len(want))
	require.Equal(f.t, want, numbers(messages))
	return messages
}

func (f fixture) ack(c pulsar.Consumer, messages ...pulsar.Message) {
	f.t.Helper()
	ids := make([]pulsar.MessageID, len(messages))
	for i, msg := range messages {
		ids[i] = msg.ID()
	}
	require.NoError(f.t, c.AckIDList(ids))
}
