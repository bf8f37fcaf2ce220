package main

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"golang.org/x/sync/errgroup"
)

// What the trial hoard loads at a scale of 1.
const (
	hoardTopics  = 20_000
	hoardDelayed = 1_000_000
	hoardHoles   = 500_000
)

const (
	hoardSize = 100 // bytes in a message
	// hoardPassers is how many messages pass through the loaded node, at any scale.
	hoardPassers = 2_000_000
	// hoardOpeners is how many topics are brought into use at once.
	hoardOpeners = 64
)

// A hoard is many topics, delayed messages and ack holes on one node.
type hoard struct {
	*subject
	client                 pulsar.Client
	load                   *workload
	topics, delayed, holes int
}

func runHoard(ctx context.Context, o options) error {
	h := hoard{topics: int(o.scale * hoardTopics), delayed: int(o.scale * hoardDelayed), holes: int(o.scale * hoardHoles)}
	if h.topics < 1 {
		return fmt.Errorf("-scale %g leaves no topic: give at least %g", o.scale, 1.0/hoardTopics)
	}
	var err error
	if h.load, err = newWorkload(hoardSize, hoardPassers, loadWindow); err != nil {
		return err
	}
	return onSubject(ctx, o, h.run)
}

func (h *hoard) run(ctx context.Context, s *subject) (err error) {
	h.subject = s
	if h.client, err = s.connect(); err != nil {
		return err
	}
	for _, step := range []struct {
		name string
		work func(context.Context) (int, error)
	}{
		{"send delayed messages", h.sendDelayed},
		{"send, and ack every other", h.makeHoles},
		{"create topics, and send to each", h.createTopics},
		{"pass messages through", h.pass},
		{"scrape the metrics", h.scrape},
	} {
		if _, err := s.phase(step.name, func() (int, error) { return step.work(ctx) }); err != nil {
			return err
		}
	}
	holes, err := h.crash(ctx)
	if err != nil {
		return err
	}
	_, err = s.phase("ack the holes", func() (int, error) { return h.fillHoles(ctx, holes) })
	return err
}

// sendDelayed scatters due times over tomorrow, and puts one message that is due
// behind them all.
func (h *hoard) sendDelayed(ctx context.Context) (int, error) {
	const day, stride = 24 * time.Hour, 7919 * time.Second
	if err := h.subscribe(ctx, "delayed"); err != nil {
		return 0, err
	}
	tomorrow, offset := time.Now().Add(day), time.Duration(0)
	return fill(ctx, h.client, "delayed", false, func(i int) *pulsar.ProducerMessage {
		if i > h.delayed {
			return nil
		}
		msg := &pulsar.ProducerMessage{Payload: h.load.message(i)}
		if offset = (offset + stride + time.Millisecond) % day; i < h.delayed {
			msg.DeliverAt = tomorrow.Add(offset)
		}
		return msg
	})
}

// makeHoles sends without batches, so that each hole is an entry of its own.
func (h *hoard) makeHoles(ctx context.Context) (int, error) {
	load := *h.load
	load.count = 2 * h.holes
	if err := h.transfer(ctx, "holes", &load, false, func(i int) bool { return i%2 == 1 }); err != nil {
		return 0, err
	}
	return load.count, h.awaitBacklog(ctx, "holes", h.holes)
}

func (h *hoard) pass(ctx context.Context) (int, error) {
	if err := h.transfer(ctx, "passers", h.load, true, func(int) bool { return true }); err != nil {
		return 0, err
	}
	return h.load.count, h.awaitBacklog(ctx, "passers", 0)
}

func (h *hoard) transfer(ctx context.Context, topic string, load *workload, batching bool, acks func(i int) bool) error {
	consumer, err := attach(h.client, topic, pulsar.Exclusive)
	if err != nil {
		return err
	}
	defer consumer.Close() // It sends the acks that the client is still grouping.
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error {
		_, err := fill(ctx, h.client, topic, batching, whole(load))
		return err
	})
	both.Go(func() (err error) {
		for i := 0; i < load.count && err == nil; i++ {
			err = expect(ctx, consumer, load, i, acks(i))
		}
		return err
	})
	return both.Wait()
}

func hoardTopic(i int) string { return fmt.Sprint("hoard-", i) }

func (h *hoard) createTopics(ctx context.Context) (int, error) {
	opening, ctx := errgroup.WithContext(ctx)
	opening.SetLimit(hoardOpeners)
	for i := 0; i < h.topics && ctx.Err() == nil; i++ {
		opening.Go(func() error {
			consumer, err := h.client.Subscribe(pulsar.ConsumerOptions{Topic: hoardTopic(i), SubscriptionName: loadSubscription, ReceiverQueueSize: 1})
			if err != nil {
				return err
			}
			defer consumer.Close()
			producer, err := h.client.CreateProducer(pulsar.ProducerOptions{Topic: hoardTopic(i), DisableBatching: true, MaxPendingMessages: 1})
			if err != nil {
				return err
			}
			defer producer.Close()
			_, err = producer.Send(ctx, &pulsar.ProducerMessage{Payload: h.load.message(i)})
			return err
		})
	}
	return h.topics, opening.Wait()
}

func (h *hoard) scrape(ctx context.Context) (int, error) {
	_, err := h.sites[0].call(ctx, "GET", "/metrics", "")
	return h.topics, err
}

// crash times a new client from the kill until it has the first hole, the message
// behind the delayed ones, and that of the last topic. It returns the holes' consumer.
func (h *hoard) crash(ctx context.Context) (holes pulsar.Consumer, err error) {
	h.disconnect()
	killed := time.Now()
	h.servers[0].kill()
	if err := h.start(ctx, 0); err != nil {
		return nil, err
	}
	fmt.Printf("after kill -9: ready in %.2f s", time.Since(killed).Seconds())
	if h.client, err = h.connect(); err != nil {
		return nil, err
	}
	for _, first := range []struct {
		topic   string
		kind    pulsar.SubscriptionType
		message int
	}{{hoardTopic(h.topics - 1), pulsar.Exclusive, h.topics - 1}, {"holes", pulsar.Exclusive, 0}, {"delayed", pulsar.Shared, h.delayed}} {
		consumer, err := attach(h.client, first.topic, first.kind)
		if err == nil {
			err = expect(ctx, consumer, h.load, first.message, true)
		}
		if err != nil {
			return nil, fmt.Errorf("%s after the crash: %w", first.topic, err)
		}
		if fmt.Printf(", %s delivers at %.2f s", first.topic, time.Since(killed).Seconds()); first.topic == "holes" {
			holes = consumer
		}
	}
	fmt.Println()
	return holes, nil
}

// fillHoles also shows that the crash has lost no ack, and no message.
func (h *hoard) fillHoles(ctx context.Context, consumer pulsar.Consumer) (int, error) {
	for i := 1; i < h.holes; i++ {
		if err := expect(ctx, consumer, h.load, 2*i, true); err != nil {
			return 0, err
		}
	}
	consumer.Close()
	return h.holes, h.awaitBacklog(ctx, "holes", 0)
}

// awaitBacklog returns once a topic's subscription has so many entries unacked.
func (s *subject) awaitBacklog(ctx context.Context, topic string, entries int) error {
	return poll(ctx, func() (bool, error) {
		body, err := s.sites[0].call(ctx, "GET", "/admin/v2/persistent/public/default/"+topic+"/stats", "")
		if err != nil {
			return false, err
		}
		var stats struct {
			Subscriptions map[string]*struct{ MsgBacklog int }
		}
		err = json.Unmarshal(body, &stats)
		sub := stats.Subscriptions[loadSubscription]
		return sub != nil && sub.MsgBacklog == entries, err
	})
}
