package actors

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/geminga-mq/geminga/internal/sturdy"
)

// maxSilence is twice the client's own time-out. That misses a message which is queued
// during a reconnect, and if the client then gives the producer up, nothing ever answers it.
const maxSilence = time.Minute

var errSilence = errors.New("the broker has not confirmed a send for a minute; it may or may not be stored")

// outlets holds a system's Pulsar producers, one for each topic and schema that it has sent with.
type outlets struct {
	client pulsar.Client
	mu     sync.Mutex
	open   map[outletKey]*outlet
}

type outletKey struct {
	topic       string
	schema      pulsar.Schema
	deadLetters bool
}

// batched reports whether messages go in batches of one, and not bare. Larger
// batches would mix keys, which defeats Key_Shared, and the client stamps a
// schema's version only on a batch.
func (k outletKey) batched() bool { return k.schema != nil }

// An outlet is a producer that any goroutine may send through.
type outlet struct {
	outletKey
	// turn is a lock. The client numbers a bare message in its caller's goroutine and
	// queues it later, so one could overtake another. Deduplication would then drop
	// the overtaken one, and confirm it.
	turn chan struct{}
	// ledgers has the ledger of the last dead letter in each partition. It needs the turn.
	ledgers map[int32]int64
	senders sync.WaitGroup

	ready    chan struct{} // closed once the fields below are set
	producer pulsar.Producer
	err      error
}

// A receipt is what came of one message.
type receipt struct {
	id  pulsar.MessageID
	err error
}

// send returns once every message is stored.
func (all *outlets) send(ctx context.Context, key outletKey, messages ...*pulsar.ProducerMessage) error {
	o := all.get(key)
	defer o.senders.Done()
	select {
	case <-o.ready:
	case <-ctx.Done():
		return ctx.Err()
	}
	if o.err != nil {
		return o.err
	}
	receipts := make(chan receipt, len(messages))
	for i, m := range messages {
		if err := ctx.Err(); err != nil {
			return err
		}
		o.queue(ctx, m, i == len(messages)-1, receipts)
	}
	for range messages {
		select {
		case r := <-receipts:
			if err := all.settle(ctx, o, r); err != nil {
				return err
			}
		case <-time.After(maxSilence):
			return errSilence
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (o *outlet) queue(ctx context.Context, m *pulsar.ProducerMessage, last bool, receipts chan<- receipt) {
	if o.batched() && last {
		// Send does not wait for a batch to fill. Batches are numbered as they leave.
		bounded, cancel := context.WithTimeoutCause(ctx, maxSilence, errSilence)
		defer cancel()
		id, err := o.producer.Send(bounded, m)
		if err != nil && errors.Is(context.Cause(bounded), errSilence) {
			err = errSilence
		}
		receipts <- receipt{id, err}
		return
	}
	select {
	case o.turn <- struct{}{}:
		o.producer.SendAsync(ctx, m, func(id pulsar.MessageID, _ *pulsar.ProducerMessage, err error) { receipts <- receipt{id, err} })
		<-o.turn
	case <-ctx.Done():
		receipts <- receipt{err: ctx.Err()}
	}
}

func (all *outlets) settle(ctx context.Context, o *outlet, r receipt) error {
	switch {
	case sturdy.GivenUp(r.err):
		if all.forget(o) {
			go func() {
				o.senders.Wait() // Other partitions are still open, and their sends may yet succeed.
				o.producer.Close()
			}()
		}
	case r.err == nil && o.deadLetters:
		return o.keep(ctx, all.client, r.id)
	}
	return r.err
}

// get counts its caller among the outlet's senders.
func (all *outlets) get(key outletKey) *outlet {
	all.mu.Lock()
	defer all.mu.Unlock()
	o := all.open[key]
	if o == nil {
		o = &outlet{outletKey: key, turn: make(chan struct{}, 1), ledgers: map[int32]int64{}, ready: make(chan struct{})}
		all.open[key] = o
		go all.connect(o)
	}
	o.senders.Add(1)
	return o
}

// forget has the next send open another outlet. It reports false if that was done before.
func (all *outlets) forget(o *outlet) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.open[o.outletKey] != o {
		return false
	}
	delete(all.open, o.outletKey)
	return true
}

func (all *outlets) connect(o *outlet) {
	defer close(o.ready)
	if o.deadLetters {
		o.err = keepDeadLetters(all.client, o.topic)
	}
	if o.err == nil {
		o.producer, o.err = sturdy.CreateProducer(all.client, pulsar.ProducerOptions{
			Topic: o.topic, Schema: o.schema, DisableBatching: !o.batched(), BatchingMaxMessages: 1,
			// A dead letter is larger than its original, which may have come in chunks.
			EnableChunking: o.deadLetters,
		})
	}
	if o.err != nil {
		all.forget(o)
	}
}
