package workload

import (
	"context"
	"hash/crc32"
	"strings"
	"sync"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/geminga-mq/geminga/test/faults/history"
	"github.com/geminga-mq/geminga/test/nodeproc"
)

const (
	audit, worked   = "audit", "worked"
	workersPerTopic = 2
)

// A reader is a consumer that records its deliveries.
type reader struct {
	pulsar.Consumer
	w *Workload
	// base has what all its events share.
	base history.Event
	// ended has the keys whose last message it has had.
	ended map[string]bool
}

func (w *Workload) newReader(topic, subscription string) (*reader, error) {
	options := pulsar.ConsumerOptions{
		Topic: topic, SubscriptionName: subscription, SubscriptionInitialPosition: pulsar.SubscriptionPositionEarliest,
		// A longer queue would take messages before they have aged on a disk.
		ReceiverQueueSize: 50, BackOffPolicyFunc: nodeproc.Steady(w.closed),
	}
	if subscription == worked {
		options.Type, options.AckWithResponse = pulsar.KeyShared, true
	}
	consumer, err := w.client.Subscribe(options)
	return &reader{consumer, w, history.Event{Topic: topic, Subscription: subscription, ByKey: subscription == worked}, map[string]bool{}}, err
}

func (r *reader) event(kind history.Kind, m history.Message) history.Event {
	e := r.base
	e.Kind, e.Message = kind, m
	return e
}

func (r *reader) noteEnd(key string, m history.Message) {
	if strings.HasPrefix(m.Producer, closerPrefix) {
		r.ended[key] = true
	}
}

// read hands each delivery to then, until ctx or the topic ends.
func (r *reader) read(ctx context.Context, then func(pulsar.Message, history.Message)) {
	for len(r.ended) < keys {
		msg, err := r.Receive(ctx)
		if err != nil {
			return
		}
		e := r.event(history.Delivered, nameOf(msg.Payload()))
		e.Key, e.Digest, e.ID = msg.Key(), crc32.ChecksumIEEE(msg.Payload()), idOf(msg.ID())
		r.w.History.Record(e)
		r.noteEnd(e.Key, e.Message)
		then(msg, e.Message)
	}
	r.w.History.Record(r.event(history.Drained, history.Message{}))
}

func (w *Workload) startAuditors() error {
	for _, topic := range inputs() {
		r, err := w.newReader(topic, audit)
		if err != nil {
			return err
		}
		w.readers.Go(func() {
			r.read(w.readers.ctx, func(msg pulsar.Message, _ history.Message) {
				select {
				case <-time.After(time.Until(msg.PublishTime().Add(w.Lag))):
				case <-w.hurry:
				}
				_ = r.AckCumulative(msg) // The next covers one that is lost.
			})
		})
	}
	return nil
}

// startWorkers starts the consumers that keep up. They never repeat an ack that has
// a receipt, so one that is undone stays so until drainWorked finds it.
func (w *Workload) startWorkers() error {
	var acked sync.Map // of history.Message
	for _, topic := range orders {
		for range workersPerTopic {
			r, err := w.newReader(topic, worked)
			if err != nil {
				return err
			}
			w.workers.Go(func() {
				defer r.Close()
				r.read(w.workers.ctx, func(msg pulsar.Message, m history.Message) {
					if _, done := acked.Load(m); done {
						return
					}
					if err := r.Ack(msg); err != nil {
						w.failed(topic, m, 0, err)
						return
					}
					acked.Store(m, true)
					w.History.Record(r.event(history.Acked, m))
				})
			})
		}
	}
	return nil
}

// drainWorked has a new consumer take all that the workers have not acked.
func (w *Workload) drainWorked(context.Context) error {
	for _, topic := range orders {
		r, err := w.newReader(topic, worked)
		if err != nil {
			return err
		}
		w.History.Record(r.event(history.Reopened, history.Message{}))
		w.readers.Go(func() { r.read(w.readers.ctx, func(pulsar.Message, history.Message) {}) })
	}
	return nil
}
