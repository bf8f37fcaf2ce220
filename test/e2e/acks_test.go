package e2e

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/config"
)

func TestFiftyThousandAckHolesSurviveARestart(t *testing.T) {
	const total = 100_000
	f := start(t, func(c *config.Config) { c.Broker.MaxUnackedPerConsumer, c.Broker.MaxUnackedPerSubscription = 0, 0 })
	shared := pulsar.ConsumerOptions{Type: pulsar.Shared}
	c, p := f.consumer(shared), f.producer(pulsar.ProducerOptions{})
	f.send(p, span(0, total)...)
	p.Close()
	var unacked []int
	for group := range slices.Chunk(span(0, total), 200) {
		var evens []pulsar.Message
		for pair := range slices.Chunk(f.expect(c, group...), 2) {
			evens, unacked = append(evens, pair[0]), append(unacked, number(pair[1].Payload()))
		}
		f.ack(c, evens...)
	}
	c.Close()

	f.Restart()
	require.EqualValues(t, total/2, f.billing().MsgBacklog)
	f.send(f.producer(pulsar.ProducerOptions{}), total)
	f.expect(f.consumer(shared), append(unacked, total)...)
}

func TestOnlyTheNackedMessageOfABatchComesAgain(t *testing.T) {
	f := start(t)
	c, p := f.consumer(pulsar.ConsumerOptions{Type: pulsar.Shared, EnableBatchIndexAcknowledgment: true}), f.batcher(10)
	f.send(p, span(0, 10)...)
	require.Equal(t, []int{1}, f.ledgers())
	batch := f.expect(c, span(0, 10)...)
	for _, msg := range slices.Concat(batch[:4], batch[5:]) {
		require.NoError(t, c.Ack(msg))
	}
	c.Nack(batch[4])

	f.ack(c, f.expect(c, 4)...)
	require.Zero(t, f.billing().MsgBacklog)
	f.send(p, 10)
	f.expect(c, 10)
}

func TestHalfAckedBatchesPassToTheNextConsumer(t *testing.T) {
	f := start(t)
	opts := pulsar.ConsumerOptions{Type: pulsar.Shared, EnableBatchIndexAcknowledgment: true}
	first, p := f.consumer(opts), f.batcher(10)
	f.send(p, span(0, 100)...)
	p.Close()
	require.Equal(t, []int{10}, f.ledgers())
	var unacked []int
	for n, msg := range f.expect(first, span(0, 50)...) {
		if n%2 == 1 {
			require.NoError(t, first.Ack(msg))
		} else {
			first.Nack(msg)
			unacked = append(unacked, n)
		}
	}
	for _, a := range f.actors("") {
		if a.Kind == "connection" {
			f.Call(http.MethodPost, "/api/v1/actors/restart", map[string]string{"id": a.ID})
		}
	}
	first.Close()
	f.until("the consumer is gone", func() bool { return len(f.billing().Consumers) == 0 })

	second := f.consumer(opts)
	f.ack(second, f.expect(second, append(unacked, span(50, 100)...)...)...)
	f.send(f.producer(pulsar.ProducerOptions{}), 100)
	f.ack(second, f.expect(second, 100)...)
	require.Zero(t, f.billing().MsgBacklog)
}

func TestBatchIndexAcksSurviveARestart(t *testing.T) {
	f := start(t)
	opts := pulsar.ConsumerOptions{Type: pulsar.Shared, EnableBatchIndexAcknowledgment: true}
	c := f.consumer(opts)
	f.send(f.batcher(100), span(0, 100)...)
	f.ack(c, f.expect(c, span(0, 100)...)[1:99]...)
	c.Close()

	f.Restart()
	f.expect(f.consumer(opts), 0, 99)
}

func TestACumulativeAckSurvivesARestart(t *testing.T) {
	f := start(t, ledgersOf(3))
	c := f.consumer(pulsar.ConsumerOptions{})
	f.send(f.producer(pulsar.ProducerOptions{}), span(0, 10)...)
	require.NoError(t, c.AckCumulative(f.expect(c, span(0, 10)...)[6]))
	c.Close()

	f.Restart()
	f.expect(f.consumer(pulsar.ConsumerOptions{}), 7, 8, 9)
}

func TestRedeliveryCountsSurviveARestart(t *testing.T) {
	f := start(t)
	shared := pulsar.ConsumerOptions{Type: pulsar.Shared}
	c := f.consumer(shared)
	f.send(f.producer(pulsar.ProducerOptions{}), 0, 1)
	messages := f.expect(c, 0, 1)
	for msg, count := messages[0], uint32(1); count <= 3; count++ {
		c.Nack(msg)
		msg = f.expect(c, 0)[0]
		require.Equal(t, count, msg.RedeliveryCount())
	}
	f.ack(c, messages[1]) // Its receipt vouches for the counts before it.
	c.Close()

	f.Restart()
	require.GreaterOrEqual(t, f.expect(f.consumer(shared), 0)[0].RedeliveryCount(), uint32(3))
}

func TestDelaysSurviveARestart(t *testing.T) {
	f := start(t)
	f.createSubscription(orders, billing)
	p, now := f.producer(pulsar.ProducerOptions{}), time.Now()
	due := []time.Time{now.Add(time.Hour), now.Add(500 * time.Millisecond), {}}
	f.sendAs(p, func(n int) *pulsar.ProducerMessage {
		msg := message(n)
		msg.DeliverAt = due[n]
		return msg
	}, 0, 1, 2)
	p.Close()

	f.Restart()
	c := f.consumer(pulsar.ConsumerOptions{Type: pulsar.Shared})
	messages := f.take(c.Receive, 2)
	require.ElementsMatch(t, []int{1, 2}, numbers(messages))
	require.GreaterOrEqual(t, time.Now().UnixMilli(), due[1].UnixMilli(), "a message came early")
	f.ack(c, messages...)
	require.EqualValues(t, 1, f.billing().MsgDelayed)
	f.send(f.producer(pulsar.ProducerOptions{}), 3)
	f.expect(c, 3)
}

func TestDeliveryPausesAtTheUnackedLimit(t *testing.T) {
	for name, limit := range map[string]func(*config.Config){
		"of the consumer":     func(c *config.Config) { c.Broker.MaxUnackedPerConsumer = 10 },
		"of the subscription": func(c *config.Config) { c.Broker.MaxUnackedPerSubscription = 10 },
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, limit)
			c := f.consumer(pulsar.ConsumerOptions{Type: pulsar.Shared})
			f.send(f.producer(pulsar.ProducerOptions{}), span(0, 30)...)
			for group := range slices.Chunk(span(0, 30), 10) {
				messages, stats := f.expect(c, group...), f.billing()
				require.EqualValues(t, 10, stats.UnAckedMessages)
				require.True(t, stats.BlockedSubscriptionOnUnackedMsgs || stats.Consumers[0].BlockedConsumerOnUnAckedMsgs)
				f.ack(c, messages...)
			}
		})
	}
}
