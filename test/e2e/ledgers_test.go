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

func agingSoon(c *config.Config) { c.Broker.Ledger.MaxAge = 300 * time.Millisecond }

func TestLedgersRollByEntries(t *testing.T) {
	f := start(t, ledgersOf(4))
	c := f.consumer(pulsar.ConsumerOptions{})
	ids := f.send(f.producer(pulsar.ProducerOptions{}), span(0, 10)...)
	require.Equal(t, []int{4, 4, 2}, f.ledgers())
	require.Greater(t, ids[4].LedgerID(), ids[3].LedgerID())
	for i, msg := range f.expect(c, span(0, 10)...) {
		require.EqualValues(t, i%4, ids[i].EntryID())
		require.Equal(t, ids[i].String(), msg.ID().String())
	}
}

func TestLedgersRollBySize(t *testing.T) {
	f := start(t, func(c *config.Config) { c.Broker.Ledger.MaxSize = config.MiB })
	f.createSubscription(orders, billing)
	f.sendAs(f.producer(pulsar.ProducerOptions{}), func(int) *pulsar.ProducerMessage {
		return &pulsar.ProducerMessage{Payload: make([]byte, 400*config.KiB)}
	}, span(0, 7)...)
	require.Equal(t, []int{3, 3, 1}, f.ledgers())
}

func TestLedgersRollByAgeWithNoFurtherSend(t *testing.T) {
	f := start(t, agingSoon)
	f.createSubscription(orders, billing)
	p := f.producer(pulsar.ProducerOptions{})
	f.send(p, 0)
	f.until("the ledger is closed", func() bool { return f.internals(orders).State == "ClosedLedger" })
	f.send(p, 1)
	require.Equal(t, []int{1, 1}, f.ledgers())
}

func TestALedgerGoesOnceEverySubscriptionHasPassedIt(t *testing.T) {
	f := start(t, ledgersOf(3), sweepingOften)
	fast, slow := f.consumer(pulsar.ConsumerOptions{}), f.consumer(pulsar.ConsumerOptions{SubscriptionName: "slow"})
	f.send(f.producer(pulsar.ProducerOptions{}), span(0, 10)...)
	f.ack(fast, f.expect(fast, span(0, 10)...)...)
	f.ack(slow, slices.Delete(f.expect(slow, span(0, 10)...), 4, 5)...)
	f.until("the first ledger is trimmed", func() bool { return slices.Equal(f.ledgers(), []int{3, 3, 1}) })
	slow.Close()

	f.Restart()
	slow = f.consumer(pulsar.ConsumerOptions{SubscriptionName: "slow"})
	f.expect(slow, 4)
	require.NoError(t, slow.Unsubscribe())
	f.until("only the open ledger is left", func() bool { return slices.Equal(f.ledgers(), []int{1}) })
}

// Reading a topic's stats wakes it, and it then trims by itself. So each
// attempt has a topic of its own, looks only once, and waits longer before it.
func TestATopicThatNobodyUsesIsTrimmed(t *testing.T) {
	for name, leave := range map[string]func(fixture, string){
		"once idle":       fixture.untilIdle,
		"after a restart": func(f fixture, _ string) { f.Restart() },
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, agingSoon, idlingSoon, sweepingOften)
			var (
				topic string
				last  pulsar.MessageID
				pause = f.Config.Broker.Ledger.MaxAge
			)
			f.until("a topic is trimmed unasked", func() bool {
				topic, pause = topic+"x", 2*pause
				c, p := f.consumer(pulsar.ConsumerOptions{Topic: topic}), f.producer(pulsar.ProducerOptions{Topic: topic})
				last = f.send(p, 0, 1, 2)[2]
				f.ack(c, f.expect(c, 0, 1, 2)...)
				c.Close()
				p.Close()
				leave(f, topic)
				time.Sleep(pause)
				return len(f.internals(topic).Ledgers) == 0
			})
			require.Zero(t, f.stats(topic).StorageSize)
			require.Greater(t, f.send(f.producer(pulsar.ProducerOptions{Topic: topic}), 3)[0].LedgerID(), last.LedgerID())
			f.expect(f.consumer(pulsar.ConsumerOptions{Topic: topic}), 3)
		})
	}
}

func TestAnIdleTopicStopsItsActorsAndKeepsItsData(t *testing.T) {
	f := start(t, idlingSoon)
	f.consumer(pulsar.ConsumerOptions{Topic: "busy"})
	busy := f.actors("busy")
	c, p := f.consumer(pulsar.ConsumerOptions{}), f.producer(pulsar.ProducerOptions{})
	f.send(p, 0, 1, 2)
	f.ack(c, f.expect(c, 0, 1, 2)[1])
	require.Len(t, f.actors(orders), 3)
	c.Close()
	p.Close()

	f.untilIdle(orders)
	require.Equal(t, busy, f.actors("busy"))
	require.Equal(t, http.StatusOK, f.status(http.MethodGet, path(orders)+"/partitions"))
	f.expect(f.consumer(pulsar.ConsumerOptions{}), 0, 2)
}
