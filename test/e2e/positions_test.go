package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"
)

func TestEveryStartPositionResolvesToTheNextStoredEntry(t *testing.T) {
	f := start(t, ledgersOf(3), sweepingOften)
	c, p := f.consumer(pulsar.ConsumerOptions{}), f.producer(pulsar.ProducerOptions{})
	ids := f.send(p, span(0, 10)...)
	f.ack(c, f.expect(c, 0, 1, 2)...)
	f.until("the first ledger is trimmed", func() bool { return slices.Equal(f.ledgers(), []int{3, 3, 1}) })
	in := func(of int, entry int64) pulsar.MessageID {
		return pulsar.NewMessageID(ids[of].LedgerID(), entry, -1, 0)
	}
	starts := []struct {
		name  string
		id    pulsar.MessageID
		first int
	}{
		{"earliest", pulsar.EarliestMessageID(), 3},
		{"trimmed", ids[1], 3},
		{"ledger zero", pulsar.NewMessageID(0, 0, -1, 0), 3},
		{"stored", ids[4], 4},
		{"hand-built", in(6, 2), 8},
		{"before a ledger's start", in(6, -1), 6},
		{"past a ledger's end", in(3, 99), 6},
		{"just past the last", in(9, 1), 10},
	}
	readers := make([]pulsar.Reader, len(starts))
	for i, s := range starts {
		readers[i] = f.reader(s.id, true)
		f.Do(http.MethodPut, subscriptionPath(orders, s.name), map[string]int64{"ledgerId": s.id.LedgerID(), "entryId": s.id.EntryID()})
	}
	latest, after := f.reader(pulsar.LatestMessageID(), false), f.reader(ids[5], false)
	f.send(p, 10)

	require.Equal(t, []int{10}, numbers(f.take(latest.Next, 1)))
	require.Equal(t, []int{6}, numbers(f.take(after.Next, 1)))
	for i, s := range starts {
		require.Equal(t, []int{s.first}, numbers(f.take(readers[i].Next, 1)), "a reader at %s", s.name)
		subscriber := f.consumer(pulsar.ConsumerOptions{SubscriptionName: s.name})
		require.Equal(t, []int{s.first}, numbers(f.take(subscriber.Receive, 1)), "a subscription at %s", s.name)
		f.Do(http.MethodPost, subscriptionPath(orders, billing)+"/resetcursor", map[string]int64{"ledgerId": s.id.LedgerID(), "entryId": s.id.EntryID()})
		require.EqualValues(t, 11-s.first, f.billing().MsgBacklog, "a seek to %s", s.name)
	}
}

func TestAReaderThatSeeksToTheFutureWaitsForTheNextSend(t *testing.T) {
	for name, from := range map[string]pulsar.MessageID{"earliest": pulsar.EarliestMessageID(), "latest": pulsar.LatestMessageID()} {
		for _, inclusive := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, inclusive %t", name, inclusive), func(t *testing.T) {
				f := start(t)
				p := f.producer(pulsar.ProducerOptions{})
				f.send(p, span(0, 10)...)
				reader := f.reader(from, inclusive)
				require.NoError(t, reader.SeekByTime(time.Now().Add(time.Second)))
				require.False(t, reader.HasNext())
				require.False(t, reader.HasNext())

				f.send(p, 10)
				require.True(t, reader.HasNext())
				require.Equal(t, []int{10}, numbers(f.take(reader.Next, 1)))
				require.False(t, reader.HasNext())
			})
		}
	}
}

func TestAReaderOfATrimmedTopicHasNothingNext(t *testing.T) {
	f := start(t, ledgersOf(3), sweepingOften)
	p := f.producer(pulsar.ProducerOptions{})
	f.send(p, 0, 1, 2)
	f.until("the ledger is trimmed", func() bool { return len(f.ledgers()) == 0 })
	reader := f.reader(pulsar.EarliestMessageID(), false)
	require.False(t, reader.HasNext())

	f.send(p, 3)
	require.True(t, reader.HasNext())
	require.Equal(t, []int{3}, numbers(f.take(reader.Next, 1)))
}

func TestASeekBackSurvivesARestart(t *testing.T) {
	f := start(t)
	c := f.consumer(pulsar.ConsumerOptions{})
	ids := f.send(f.producer(pulsar.ProducerOptions{}), span(0, 5)...)
	f.ack(c, f.expect(c, span(0, 5)...)...)
	require.NoError(t, c.Seek(ids[2]))
	c.Close()

	f.Restart()
	f.expect(f.consumer(pulsar.ConsumerOptions{}), 2, 3, 4)
}
