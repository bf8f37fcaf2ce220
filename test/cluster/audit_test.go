//go:build process

package cluster

import (
	"context"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"
)

// audit ends the load, and compares what the topics hold with what was confirmed.
func (l *load) audit() {
	l.t.Helper()
	l.resumes()
	l.stop()
	l.verify()
}

func (l *load) verify() {
	l.t.Helper()
	l.say("audit")
	ctx, cancel := context.WithTimeout(l.t.Context(), patience)
	defer cancel()
	client := l.client(l.other().URL())
	defer client.Close()
	for _, w := range l.flows {
		producer, err := client.CreateProducer(pulsar.ProducerOptions{Topic: w.topic, Name: "till", DisableBatching: true})
		l.must(err)
		// The topic stores this only if it has forgotten the producer.
		_, err = producer.Send(ctx, &pulsar.ProducerMessage{Payload: []byte("again"), SequenceID: new(int64(w.sent - 1))})
		l.must(err)
		_, err = producer.Send(ctx, &pulsar.ProducerMessage{Payload: []byte("end")})
		l.must(err)

		all := l.read(ctx, client, w, untouched)
		for i, number := range all {
			require.Equal(l.t, i, number, "%s: a message is lost, stored twice or out of order", w.topic)
		}
		require.Len(l.t, all, w.sent, "%s: the last messages are lost", w.topic)

		backlog := map[int]bool{}
		for _, number := range l.read(ctx, client, w, worked) {
			require.False(l.t, w.acks[number], "%s: the ack of %d is undone", w.topic, number)
			backlog[number] = true
		}
		for number := range w.sent {
			_, tried := w.acks[number]
			require.True(l.t, tried || backlog[number], "%s: %d was never acked, and is not delivered", w.topic, number)
		}
	}
}

// read returns a subscription's backlog, up to the audit's own message.
func (l *load) read(ctx context.Context, client pulsar.Client, w *flow, name string) (numbers []int) {
	consumer, err := client.Subscribe(subscription(w.topic, name))
	l.must(err)
	defer consumer.Close()
	for {
		msg, err := consumer.Receive(ctx)
		require.NoError(l.t, err, "%s: %s has delivered %d messages", w.topic, name, len(numbers))
		if string(msg.Payload()) == "end" {
			return numbers
		}
		w.mu.Lock()
		l.stored(w, numberOf(msg), msg.ID())
		w.mu.Unlock()
		numbers = append(numbers, numberOf(msg))
	}
}
