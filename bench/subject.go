package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"
)

const (
	// loadWindow is how many messages a trial of scale has unconfirmed, or prefetched.
	loadWindow       = 4096
	loadSubscription = "bench"
)

// A subject is the single node of a trial of scale, and the meter of what its
// phases cost. It needs Linux.
type subject struct {
	*fleet
	clients []pulsar.Client
}

// onSubject gives a trial a new node, and removes the node afterwards.
func onSubject(ctx context.Context, o options, trial func(context.Context, *subject) error) error {
	ctx, cancel := context.WithTimeout(ctx, o.limit)
	defer cancel()
	f, err := startFleet(ctx, geminga{binary: o.geminga, memory: o.memory}, 1)
	if err != nil {
		return err
	}
	s := &subject{fleet: f}
	fmt.Printf("%-34s %11s %8s %10s %16s %9s\n", "phase", "count", "seconds", "a second", "server CPU, µs", "peak MiB")
	err = trial(ctx, s)
	s.disconnect()
	return f.end(err)
}

// connect returns a client with a connection of its own.
func (s *subject) connect() (pulsar.Client, error) {
	client, err := pulsar.NewClient(pulsar.ClientOptions{
		URL: s.sites[0].clientURL("pulsar"), Logger: log.DefaultNopLogger(), MemoryLimitBytes: -1,
		MetricsCardinality: pulsar.MetricsCardinalityNone,
	})
	if err == nil {
		s.clients = append(s.clients, client)
	}
	return client, err
}

func (s *subject) disconnect() {
	for _, client := range s.clients {
		client.Close()
	}
	s.clients = nil
}

// phase runs work, which returns how many things it did, and prints the server's
// CPU time for each of them and the most memory that its process has held so far.
func (s *subject) phase(name string, work func() (int, error)) (perSecond float64, err error) {
	before, err := s.servers[0].cpuTime()
	if err != nil {
		return 0, err
	}
	started := time.Now()
	count, err := work()
	if err != nil {
		return 0, fmt.Errorf("%s: %w", name, err)
	}
	seconds := time.Since(started).Seconds()
	after, err := s.servers[0].cpuTime()
	if err != nil {
		return 0, err
	}
	peak, err := s.peakMiB()
	if err != nil {
		return 0, err
	}
	perSecond = float64(count) / seconds
	fmt.Printf("%-34s %11d %8.1f %10.0f %15.2f %9d\n", name, count, seconds, perSecond, (after-before).Seconds()*1e6/float64(count), peak)
	return perSecond, nil
}

func (s *subject) peakMiB() (int64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.servers[0].cmd.Process.Pid))
	if err != nil {
		return 0, fmt.Errorf("read the server's peak memory: %w", err)
	}
	var kibibytes int64
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(rest, &kibibytes)
	return kibibytes >> 10, err
}

// subscribe creates a topic and its subscription, with no consumer.
func (s *subject) subscribe(ctx context.Context, topic string) error {
	_, err := s.sites[0].call(ctx, "PUT", "/admin/v2/persistent/public/default/"+topic+"/subscription/"+loadSubscription, "")
	return err
}

// fill sends what next returns until that is nil, and returns how many messages
// that were once all are confirmed.
func fill(ctx context.Context, client pulsar.Client, topic string, batching bool, next func(i int) *pulsar.ProducerMessage) (int, error) {
	producer, err := client.CreateProducer(pulsar.ProducerOptions{Topic: topic, MaxPendingMessages: loadWindow, DisableBatching: !batching})
	if err != nil {
		return 0, err
	}
	defer producer.Close()
	// One more than the sends, so that they cannot settle before the last is made.
	confirmed := newReceipts(1)
	record := func(_ pulsar.MessageID, _ *pulsar.ProducerMessage, err error) { confirmed.record(err) }
	sent := 0
	for msg := next(0); msg != nil && ctx.Err() == nil && !confirmed.settled(); msg = next(sent) {
		confirmed.missing.Add(1)
		producer.SendAsync(ctx, msg, record)
		sent++
	}
	confirmed.record(producer.FlushWithCtx(ctx))
	return sent, confirmed.wait(ctx)
}

// whole is for fill: each message of a workload.
func whole(load *workload) func(int) *pulsar.ProducerMessage {
	return func(i int) *pulsar.ProducerMessage {
		if i == load.count {
			return nil
		}
		return &pulsar.ProducerMessage{Payload: load.message(i)}
	}
}

func attach(client pulsar.Client, topic string, kind pulsar.SubscriptionType) (pulsar.Consumer, error) {
	return client.Subscribe(pulsar.ConsumerOptions{Topic: topic, SubscriptionName: loadSubscription, Type: kind, ReceiverQueueSize: loadWindow})
}

// expect takes the next message, which must be the workload's i-th, and acks it if asked to.
func expect(ctx context.Context, consumer pulsar.Consumer, load *workload, i int, ack bool) error {
	msg, err := consumer.Receive(ctx)
	if err != nil {
		return fmt.Errorf("receive message %d: %w", i, err)
	}
	if err := load.check(i, msg.Payload()); err != nil || !ack {
		return err
	}
	return consumer.Ack(msg)
}
