package perf

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/geminga-mq/geminga/internal/sturdy"
)

// drainTime is how long a run that is over waits without progress for receipts and deliveries.
const drainTime = 30 * time.Second

// A Mode says which ends of a topic a run takes.
type Mode struct{ Sends, Receives bool }

// A Report has nil for an end that the run does not take. A send's latency lasts
// until its receipt, and a delivery's until the consumer has the message.
type Report struct {
	Sent     *Figures `json:"sent,omitempty"`
	Received *Figures `json:"received,omitempty"`
}

// A Run is a workload whose clients are attached. Closing their client ends them.
type Run struct {
	Workload
	mode      Mode
	payloads  payloads
	producers []pulsar.Producer
	consumers []pulsar.Consumer

	sent, received *tally
}

// Prepare attaches the clients. A run of both ends has a subscription of its own,
// which does not outlast it.
func Prepare(client pulsar.Client, mode Mode, w Workload) (*Run, error) {
	r := &Run{Workload: w, mode: mode, payloads: newPayloads(w.Size)}
	if mode.Sends {
		r.Subscription, r.From = fmt.Sprintf("perf-%08x", r.payloads.run), pulsar.SubscriptionPositionLatest
	}
	for i := range w.Topics {
		if err := r.attach(client, w.topic(i)); err != nil {
			return nil, errors.Join(err, r.unsubscribe())
		}
	}
	return r, nil
}

func (r *Run) attach(client pulsar.Client, topic string) error {
	for i := 0; i < r.Consumers && r.mode.Receives; i++ {
		consumer, err := client.Subscribe(pulsar.ConsumerOptions{
			Topic: topic, SubscriptionName: r.Subscription, Type: r.Type, SubscriptionInitialPosition: r.From, ReceiverQueueSize: r.Window,
		})
		if err != nil {
			return err
		}
		r.consumers = append(r.consumers, consumer)
	}
	if !r.mode.Sends {
		return nil
	}
	opts := pulsar.ProducerOptions{Topic: topic, MaxPendingMessages: r.Window, DisableBatching: !r.Batching}
	if r.Type == pulsar.KeyShared {
		opts.BatcherBuilderType = pulsar.KeyBasedBatchBuilder
	}
	producer, err := sturdy.CreateProducer(client, opts)
	r.producers = append(r.producers, producer)
	return err
}

func (r *Run) unsubscribe() (err error) {
	for i := 0; i < len(r.consumers) && r.mode.Sends; i += r.Consumers {
		for _, other := range r.consumers[i+1 : min(i+r.Consumers, len(r.consumers))] {
			other.Close()
		}
		err = errors.Join(err, r.consumers[i].Unsubscribe())
	}
	return err
}

// Go runs until the workload is done or ctx ends, which is no failure. It gives
// progress the figures of each second. A failed run still has its report.
func (r *Run) Go(ctx context.Context, progress func(Report)) (Report, error) {
	began := time.Now()
	if r.mode.Sends {
		r.sent = newTally(began)
	}
	if r.mode.Receives {
		r.received = newTally(began)
	}
	// The run is over once ctx is, and has ended once receiving has.
	receiving, end := context.WithCancelCause(context.WithoutCancel(ctx))
	ctx, over := context.WithCancel(ctx)
	defer over()
	defer context.AfterFunc(receiving, over)()
	if r.Duration > 0 {
		defer time.AfterFunc(r.Duration, over).Stop()
	}
	var workers sync.WaitGroup
	workers.Go(func() { r.report(receiving, progress) })
	for _, consumer := range r.consumers {
		workers.Go(func() { r.receive(receiving, consumer, end) })
	}
	if r.mode.Sends {
		end(r.drain(receiving, r.send(ctx, began, end)))
	} else {
		<-ctx.Done()
		end(nil)
	}
	workers.Wait()
	report := Report{r.sent.total(), r.received.total()}
	if err := context.Cause(receiving); !errors.Is(err, context.Canceled) {
		return report, errors.Join(err, r.unsubscribe())
	}
	return report, r.unsubscribe()
}

func (r *Run) report(ctx context.Context, progress func(Report)) {
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
			progress(Report{r.sent.endLap(time.Now()), r.received.endLap(time.Now())})
		}
	}
}
