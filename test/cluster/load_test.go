//go:build process

package cluster

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"
	"github.com/stretchr/testify/assert"

	"github.com/geminga-mq/geminga/test/nodeproc"
)

const (
	// The load's consumers use the first subscription, and only the audit the second.
	worked, untouched = "worked", "untouched"
	// One message in holeEvery is never acked.
	holeEvery = 7
	// A producer waits at window sends with no receipt, and at maxLead that its
	// consumer has not seen, so that a slow machine does not leave that behind.
	window, maxLead = 4, 12
	sendPause       = 50 * time.Millisecond
)

// A load is a producer and a consumer on each of some topics.
type load struct {
	fixture
	flows []*flow
	stop  func()
}

// A flow is one topic's messages, whose payloads count from 0, and what the
// cluster has said of them.
type flow struct {
	topic string

	mu              sync.Mutex
	sent, confirmed int
	ids             map[int]string // from receipts and deliveries
	// acks has those that were tried, and is true for those with a receipt.
	acks                map[int]bool
	lastSeen, lastAcked int
}

func (f fixture) client(url string) pulsar.Client {
	client, err := pulsar.NewClient(pulsar.ClientOptions{
		URL: url, Logger: log.DefaultNopLogger(), ConnectionTimeout: 3 * time.Second, KeepAliveInterval: 5 * time.Second,
	})
	f.must(err)
	return client
}

func subscription(topic, name string) pulsar.ConsumerOptions {
	return pulsar.ConsumerOptions{
		Topic: topic, SubscriptionName: name, Type: pulsar.Shared, AckWithResponse: true,
		SubscriptionInitialPosition: pulsar.SubscriptionPositionEarliest,
	}
}

func topicName(i int) string { return fmt.Sprintf("persistent://%s/orders%d", namespace, i) }

// load starts clients that know every node, and returns once they make progress.
func (f fixture) load(topics int) *load {
	f.t.Helper()
	return f.loadAt(f.URL(), topics)
}

func (f fixture) loadAt(url string, topics int) *load {
	f.t.Helper()
	f.say("start the load")
	l, client := &load{fixture: f}, f.client(url)
	working, stopWork := context.WithCancel(f.t.Context())
	closed, markClosed := context.WithCancel(f.t.Context())
	policy := nodeproc.Steady(closed)
	var workers sync.WaitGroup
	for i := range topics {
		w := &flow{topic: topicName(i), ids: map[int]string{}, acks: map[int]bool{}}
		l.flows = append(l.flows, w)
		idle, err := client.Subscribe(subscription(w.topic, untouched))
		f.must(err)
		idle.Close()
		options := subscription(w.topic, worked)
		options.BackOffPolicyFunc = policy
		consumer, err := client.Subscribe(options)
		f.must(err)
		producer, err := client.CreateProducer(pulsar.ProducerOptions{
			Topic: w.topic, Name: "till", DisableBatching: true, SendTimeout: -1, BackOffPolicyFunc: policy,
		})
		f.must(err)
		workers.Go(func() { l.send(working, w, producer) })
		workers.Go(func() { l.ack(working, w, consumer) })
	}
	l.stop = func() {
		stopWork()
		workers.Wait()
		l.await("the last receipts", l.each(func(_ int, w *flow) bool { return w.confirmed == w.sent }))
		client.Close()
		markClosed()
	}
	l.resumes()
	return l
}

func (l *load) send(ctx context.Context, w *flow, producer pulsar.Producer) {
	for ; ctx.Err() == nil; time.Sleep(sendPause) {
		w.mu.Lock()
		number, room := w.sent, w.sent-w.confirmed < window && w.sent-w.lastSeen < maxLead
		if room {
			w.sent++
		}
		w.mu.Unlock()
		if room {
			producer.SendAsync(context.WithoutCancel(ctx), &pulsar.ProducerMessage{Payload: []byte(strconv.Itoa(number))},
				func(id pulsar.MessageID, _ *pulsar.ProducerMessage, err error) { l.receipt(w, number, id, err) })
		}
	}
}

func (l *load) receipt(w *flow, number int, id pulsar.MessageID, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if l.t.Context().Err() != nil || !assert.NoError(l.t, err, "%s: send %d", w.topic, number) {
		return
	}
	assert.Equal(l.t, w.confirmed, number, "%s: receipts are out of order", w.topic)
	w.confirmed++
	if duplicate := id.LedgerID() < 0; !duplicate {
		l.stored(w, number, id)
	}
}

// stored takes the cluster's word that a message has an id. It needs w.mu.
func (l *load) stored(w *flow, number int, id pulsar.MessageID) {
	at := fmt.Sprint(id.LedgerID(), ":", id.EntryID())
	if known, ok := w.ids[number]; ok {
		assert.Equal(l.t, known, at, "%s: message %d has two ids", w.topic, number)
	}
	w.ids[number] = at
}

func numberOf(msg pulsar.Message) int {
	number, err := strconv.Atoi(string(msg.Payload()))
	if err != nil {
		return -1
	}
	return number
}

// ack never repeats an ack that has a receipt, so one that is undone stays so
// until the audit.
func (l *load) ack(ctx context.Context, w *flow, consumer pulsar.Consumer) {
	for {
		msg, err := consumer.Receive(ctx)
		if err != nil || ctx.Err() != nil {
			return
		}
		number := numberOf(msg)
		w.mu.Lock()
		l.stored(w, number, msg.ID())
		w.lastSeen = max(w.lastSeen, number)
		due := number%holeEvery != 0 && !w.acks[number]
		if due {
			w.acks[number] = false
		}
		w.mu.Unlock()
		if due && consumer.Ack(msg) == nil {
			w.mu.Lock()
			w.acks[number], w.lastAcked = true, max(w.lastAcked, number)
			w.mu.Unlock()
		}
	}
}

// each returns a check that done holds for every flow.
func (l *load) each(done func(i int, w *flow) bool) func() error {
	return func() (err error) {
		for i, w := range l.flows {
			w.mu.Lock()
			if !done(i, w) {
				err = fmt.Errorf("%s: %d sent, %d confirmed, and %d is the last acked", w.topic, w.sent, w.confirmed, w.lastAcked)
			}
			w.mu.Unlock()
		}
		return err
	}
}

// counts returns how many messages each flow has sent.
func (l *load) counts() (sent []int) {
	for _, w := range l.flows {
		w.mu.Lock()
		sent = append(sent, w.sent)
		w.mu.Unlock()
	}
	return sent
}

// resumes waits until every topic has confirmed new sends, and acks of them.
func (l *load) resumes() {
	l.t.Helper()
	before := l.counts()
	l.await("progress", l.each(func(i int, w *flow) bool { return min(w.confirmed, w.lastAcked) > before[i]+holeEvery }))
}
