package workload

import (
	"context"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/geminga-mq/geminga/test/faults/history"
	"github.com/geminga-mq/geminga/test/nodeproc"
)

const (
	// window is how many sends of a producer may be without a receipt.
	window = 64
	// Pebble keeps values of over 512 bytes apart from its tables, so payloads have sizes on both sides.
	maxFiller = 1500
	// closerPrefix begins the name of the producer of a topic's last messages, one for each key.
	closerPrefix = "closer-"
)

// A sender numbers a producer's messages. One goroutine uses it, since the Go
// client could queue two goroutines' sends against the order of their sequence ids.
type sender struct {
	pulsar.Producer
	w     *Workload
	topic string
	sent  int
}

func (w *Workload) newSender(options pulsar.ProducerOptions) (*sender, error) {
	options.BackOffPolicyFunc = nodeproc.Steady(w.closed)
	producer, err := w.client.CreateProducer(options)
	return &sender{Producer: producer, w: w, topic: options.Topic}, err
}

func keyName(i int) string { return fmt.Sprint("key-", i) }

func anyKey() string { return keyName(rand.IntN(keys)) }

// nameOf reads the name that a payload begins with. One that has none is no message that was sent.
func nameOf(payload []byte) (m history.Message) {
	_, _ = fmt.Sscan(string(payload[:min(len(payload), 64)]), &m.Producer, &m.Number)
	return m
}

func idOf(id pulsar.MessageID) string {
	if id.LedgerID() < 0 { // The receipt of a repeat has none.
		return ""
	}
	return fmt.Sprint(id.LedgerID(), ":", id.EntryID(), ":", max(id.BatchIdx(), 0))
}

// send records the next message and its receipt. The transaction may be nil.
func (s *sender) send(key string, x *transaction, done func(error)) {
	s.sent++
	e := history.Event{Kind: history.Sent, Topic: s.topic, Message: history.Message{Producer: s.Name(), Number: s.sent}, Key: key}
	msg := &pulsar.ProducerMessage{Key: key, Payload: fmt.Appendln(nil, e.Message.Producer, e.Message.Number)}
	for range rand.IntN(maxFiller) {
		msg.Payload = append(msg.Payload, byte(rand.Uint32()))
	}
	if e.Digest = crc32.ChecksumIEEE(msg.Payload); x != nil {
		e.Txn, msg.Transaction = x.number, x.Transaction
	}
	s.w.History.Record(e)
	s.SendAsync(s.w.closed, msg, func(id pulsar.MessageID, _ *pulsar.ProducerMessage, err error) {
		if err != nil {
			s.w.failed(s.topic, e.Message, e.Txn, err)
		} else {
			s.w.History.Record(history.Event{Kind: history.Confirmed, Topic: s.topic, Message: e.Message, ID: idOf(id)})
		}
		done(err)
	})
}

// every calls act at a share of the workload's rate, until the senders stop.
func (w *Workload) every(share float64, act func()) {
	ticker := time.NewTicker(time.Duration(float64(time.Second) / (share * float64(w.Rate))))
	defer ticker.Stop()
	for w.senders.ctx.Err() == nil {
		<-ticker.C
		act()
	}
}

// startProducers starts those that never give up on a send.
func (w *Workload) startProducers() error {
	shares := map[*pulsar.ProducerOptions]float64{{Topic: deposits, Name: "bank", BatchingMaxPublishDelay: 50 * time.Millisecond}: 0.3}
	for _, topic := range orders {
		for _, till := range []string{"a", "b"} {
			// Key_Shared would route a batch whole, whatever its keys.
			shares[&pulsar.ProducerOptions{Topic: topic, Name: topic + "-" + till, DisableBatching: true}] = 0.1
		}
	}
	for options, share := range shares {
		options.SendTimeout = -1
		s, err := w.newSender(*options)
		if err != nil {
			return err
		}
		w.senders.Go(func() { s.keepSending(share) })
	}
	return nil
}

func (s *sender) keepSending(share float64) {
	pending := make(chan struct{}, window)
	s.w.every(share, func() {
		pending <- struct{}{}
		s.send(anyKey(), nil, func(error) { <-pending })
	})
	for range window {
		pending <- struct{}{}
	}
}

// sendLast ends each key of each topic, so that a reader knows when it has had all.
func (w *Workload) sendLast(ctx context.Context) error {
	var receipts crew
	for _, topic := range inputs() {
		s, err := w.newSender(pulsar.ProducerOptions{Topic: topic, Name: closerPrefix + topic, DisableBatching: true, SendTimeout: -1})
		if err != nil {
			return err
		}
		for i := range keys {
			receipts.Add(1)
			s.send(keyName(i), nil, func(error) { receipts.Done() })
		}
	}
	return receipts.wait(ctx, "the receipts of the last messages")
}
