package crash

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/test/rig"
)

const (
	topic = "orders"
	// One new message in holeEvery stays unacked until after the next crash.
	holeEvery = 37
)

var (
	producers = []string{"left", "right"}
	// The Shared subscription acks each message, and the other cumulatively.
	subscriptions = map[string]pulsar.SubscriptionType{"each": pulsar.Shared, "cumulative": pulsar.Exclusive}
	// A Go client that is closed while it reconnects can come back, and would keep
	// the next round's clients out.
	noReconnects uint
)

func subscribe(h *history, client pulsar.Client, name string) pulsar.Consumer {
	consumer, err := client.Subscribe(pulsar.ConsumerOptions{
		Topic: topic, SubscriptionName: name, Type: subscriptions[name], SubscriptionInitialPosition: pulsar.SubscriptionPositionEarliest,
		AckWithResponse: true, EnableBatchIndexAcknowledgment: true, MaxReconnectToBroker: &noReconnects,
	})
	require.NoError(h.t, err)
	return consumer
}

// A load is the clients of one round.
type load struct {
	*history
	// quota is how many ack receipts each subscription gets before the history
	// freezes, and due is closed.
	quota int
	due   chan struct{}
	// old is the last id from before the round.
	old id
}

// start sends and acks until stop is called.
func (l *load) start(clients rig.Clients) (stop func()) {
	client := clients.Client()
	var workers []func(context.Context)
	for _, name := range producers {
		// The Go client numbers batches by itself, so a new one could not repeat them.
		producer, err := client.CreateProducer(pulsar.ProducerOptions{
			Topic: topic, Name: name, DisableBatching: l.deduplicated, SendTimeout: rig.Patience,
			BatchingMaxPublishDelay: time.Millisecond, MaxReconnectToBroker: &noReconnects,
		})
		require.NoError(l.t, err)
		first := l.senders[name].next
		workers = append(workers, func(ctx context.Context) { l.send(ctx, producer, first) })
	}
	each, cumulative := subscribe(l.history, client, "each"), subscribe(l.history, client, "cumulative")
	workers = append(workers, func(ctx context.Context) { l.ackCumulatively(ctx, cumulative) })
	for range 3 {
		workers = append(workers, func(ctx context.Context) { l.ackEach(ctx, each) })
	}

	ctx, cancel := context.WithCancel(l.t.Context())
	var running sync.WaitGroup
	for _, work := range workers {
		running.Go(func() { work(ctx) })
	}
	stop = sync.OnceFunc(func() {
		l.note(func() { l.frozen = true })
		cancel()
		running.Wait()
		client.Close()
	})
	l.t.Cleanup(stop)
	return stop
}

// send begins by repeating what had no receipt at the last crash.
func (l *load) send(ctx context.Context, producer pulsar.Producer, first int64) {
	name := producer.Name()
	// The client's own limit will not do: cancelling a send that waits for it
	// deadlocks the connection.
	pending := make(chan struct{}, 2)
	for sequence := first; ; sequence++ {
		select {
		case pending <- struct{}{}:
		case <-ctx.Done():
			return
		}
		payload := fmt.Sprintf("%s-%d", name, sequence)
		msg := &pulsar.ProducerMessage{Payload: []byte(payload)}
		if l.deduplicated {
			msg.SequenceID = new(sequence)
		}
		producer.SendAsync(ctx, msg, func(at pulsar.MessageID, _ *pulsar.ProducerMessage, err error) {
			<-pending
			l.note(func() {
				// The history thaws for the next round, which this answer is no part of.
				if ctx.Err() == nil && assert.NoError(l.t, err) {
					l.receipt(name, sequence, payload, idOf(at))
				}
			})
		})
	}
}

func (l *load) ackEach(ctx context.Context, consumer pulsar.Consumer) {
	for n := 1; ; n++ {
		msg, err := consumer.Receive(ctx)
		if err != nil {
			return
		}
		if n%holeEvery != 0 || !idOf(msg.ID()).after(l.old) {
			l.ack("each", func() error { return consumer.Ack(msg) }, msg)
		}
	}
}

func (l *load) ackCumulatively(ctx context.Context, consumer pulsar.Consumer) {
	var run []pulsar.Message
	for {
		msg, err := consumer.Receive(ctx)
		if err != nil {
			return
		}
		if run = append(run, msg); len(run) == 3 {
			l.ack("cumulative", func() error { return consumer.AckCumulative(msg) }, run...)
			run = nil
		}
	}
}

// ack makes a call that acks msgs, unless the history is frozen.
func (l *load) ack(subscription string, call func() error, msgs ...pulsar.Message) {
	acks := l.acks[subscription]
	if !l.note(func() {
		for _, msg := range msgs {
			l.stored(idOf(msg.ID()), string(msg.Payload()))
			acks.inDoubt[idOf(msg.ID())] = true
		}
	}) {
		return
	}
	err := call()
	l.note(func() {
		assert.NoError(l.t, err)
		for _, msg := range msgs {
			delete(acks.inDoubt, idOf(msg.ID()))
			acks.confirmed[idOf(msg.ID())] = true
		}
		if acks.receipts++; min(l.acks["each"].receipts, l.acks["cumulative"].receipts) >= l.quota {
			l.frozen = true
			close(l.due)
		}
	})
}
