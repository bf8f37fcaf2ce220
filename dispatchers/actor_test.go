package dispatchers

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/session"
)

const wide = 1 << 30

func numbered(count, size int) []entry.Entry {
	entries := make([]entry.Entry, count)
	for i := range entries {
		entries[i] = entry.Entry{Position: entry.Position(i), Header: entry.Header{Messages: 1}, Data: fmt.Appendf(nil, "%*d", size, i)}
	}
	return entries
}

func deliveryOf(e entry.Entry) Delivery { return Delivery{ID: idOf(e.Position), Data: e.Data} }

func TestBacklogLargerThanTheCacheArrivesInOrder(t *testing.T) {
	const window = 50 << 10
	entries := numbered(1000, 1000)
	n := startNode(t, entries)
	n.join(window)
	for i, got := range n.take(len(entries), window) {
		require.Equal(t, deliveryOf(entries[i]), got)
	}
	stats, err := kit.Ask[Stats](t.Context(), n.system, n.dispatcher, Describe{})
	require.NoError(t, err)
	require.EqualValues(t, len(entries), stats.Unacked)
}

func TestConsumerDoesNotNoticeItsCursorCrash(t *testing.T) {
	entries := numbered(4, 1)
	n := startNode(t, entries)
	n.join(wide)
	n.take(len(entries), wide)
	n.send(Feedback{Session: n.session, Acks: []Ack{{ID: idOf(0)}}})
	receive[Acked](n)

	// The crash is in the cursor's mailbox ahead of these, so it loses them.
	require.True(t, n.system.Restart(n.system.Actors(orders.Local)[0].ID))
	n.send(Feedback{Session: n.session, Acks: []Ack{{ID: idOf(2)}}})
	n.send(Redeliver{Session: n.session, IDs: []entry.ID{idOf(1)}})
	require.Equal(t, Acked{Session: n.session.ID}, receive[Acked](n))
	nacked := deliveryOf(entries[1])
	nacked.Redeliveries = 1
	require.Equal(t, []Delivery{nacked}, n.take(1, wide))
	require.EqualValues(t, 1, n.system.Actors(orders.Local)[0].Restarts)

	n.startActors()
	n.join(wide)
	require.Equal(t, []Delivery{nacked, deliveryOf(entries[3])}, n.take(2, wide), "all of it reached the journal")
}

func TestSeekEndsTheConsumerAndReachesTheJournal(t *testing.T) {
	entries := numbered(3, 1)
	n := startNode(t, entries)
	n.join(wide)
	n.take(len(entries), wide)
	n.send(Feedback{Session: n.session, Acks: []Ack{{ID: idOf(2)}}})
	n.send(Seek{To: 2, Seeks: 1, ReplyTo: n.session.Conn})
	receive[Acked](n)
	receive[session.Ended](n)
	receive[kit.Done](n)

	n.startActors()
	n.join(wide)
	require.Equal(t, []Delivery{deliveryOf(entries[2])}, n.take(1, wide))
}

func TestADiscardFromBeforeASeekAcksNothing(t *testing.T) {
	n := startNode(t, numbered(3, 1))
	first := func() Place {
		place, err := kit.Ask[Place](t.Context(), n.system, n.dispatcher, Unacked{})
		require.NoError(t, err)
		return place
	}
	discard := func(asOf Place) {
		_, err := kit.Ask[kit.Done](t.Context(), n.system, n.dispatcher, Discard{Before: idOf(2), AsOf: asOf})
		require.NoError(t, err)
	}
	n.join(wide)
	n.take(3, wide)
	before := first()
	discard(before)
	require.Equal(t, idOf(2), first().ID)

	n.send(Seek{To: 0, Seeks: 1, ReplyTo: n.session.Conn})
	receive[session.Ended](n)
	receive[kit.Done](n)
	discard(before)
	require.Equal(t, idOf(0), first().ID)
}

func TestDelayedEntriesArriveWhenDue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		entries := numbered(3, 1)
		entries[0].DeliverAt = time.Now().Add(20 * time.Second).UnixMilli()
		entries[1].DeliverAt = time.Now().Add(10 * time.Second).UnixMilli()
		n := startNode(t, entries)
		n.join(wide)
		require.Equal(t, []Delivery{deliveryOf(entries[2])}, n.take(1, wide))
		for _, e := range []entry.Entry{entries[1], entries[0]} {
			require.Equal(t, []Delivery{deliveryOf(e)}, n.take(1, wide))
			require.Equal(t, e.DeliverAt+1, time.Now().UnixMilli(), "by the fake clock, once its millisecond is over")
		}
	})
}
