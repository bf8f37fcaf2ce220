package topics

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/session"
	"github.com/geminga-mq/geminga/internal/txn"
	"github.com/geminga-mq/geminga/persistence"
)

// A desk is a topic with one producer, whose writes land at once.
type desk struct {
	t       require.TestingT
	core    *core
	now     time.Time
	history persistence.History
	due     time.Time
}

var till = session.Session{Conn: kit.PID{ID: "conn"}, ID: 1}

func newDesk(t require.TestingT) *desk {
	d := &desk{t: t, now: epoch}
	d.restart()
	return d
}

func (d *desk) restart() []effect {
	s, err := replay(d.history)
	require.NoError(d.t, err)
	settings, ledgers := testSettings(), d.now.UnixMilli()+int64(s.index.End)
	settings.LedgerEntries = 2
	ref := names.Ref{Name: names.Topic{Domain: names.Persistent, Namespace: names.Default, Local: "t"}}
	d.core = newCore(settings, ref, bundlePID, s, func() int64 { ledgers++; return ledgers }, d.now)
	return d.do(Housekeeping{})
}

// do returns the effects of a message, or with nil of the time.
func (d *desk) do(msg any) []effect {
	if msg != nil {
		d.core.handle(msg, kit.PID{ID: "asker"}, d.now)
	}
	d.core.tick(d.now)
	for w, stored := d.core.seal(); w != nil; w, stored = d.core.seal() {
		if d.history.Events = append(d.history.Events, stored.Event); stored.Due != nil {
			d.due = *stored.Due
		}
		d.core.landed(w, d.now)
	}
	return d.core.takeEffects()
}

// wake starts the topic for a client.
func (d *desk) wake() {
	s, err := replay(d.history)
	require.NoError(d.t, err)
	d.core = newCore(d.core.Settings, d.core.ref, bundlePID, s, d.core.nextLedger, d.now)
}

// publish reports whether the send is stored.
func (d *desk) publish(id *txn.ID) bool {
	before := d.core.index.End
	d.do(Attach{Session: till, Access: Shared})
	d.do(Publish{Session: till, Sends: []Send{{Header: entry.Header{Messages: 1}, Txn: id}}})
	d.do(Detach{till})
	return d.core.index.End > before
}

func answered(effects []effect) bool {
	return slices.Contains(effects, effect(send{To: kit.PID{ID: "asker"}, Message: kit.Done{}}))
}

func TestWhatCanBeReadFollowsTheOutcomesThroughTrimsAndRestarts(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		d := newDesk(t)
		d.wake()
		var writers []txn.ID // by position; zero for a plain send
		open, aborted, first := map[txn.ID]bool{}, map[txn.ID]bool{}, uint64(1)
		for range 60 {
			id := txn.ID{Number: first + rapid.Uint64Range(0, 3).Draw(t, "txn")}
			_, ended := aborted[id]
			switch action := rapid.IntRange(0, 11).Draw(t, "action"); {
			case action < 3 && !ended:
				require.True(t, answered(d.do(Enlist{Txn: id, Deadline: epoch.Add(time.Hour).UnixMilli()})))
				open[id] = true
			case action < 7:
				if require.Equal(t, open[id], d.publish(&id)); open[id] {
					writers = append(writers, id)
				}
			case action == 7:
				require.True(t, d.publish(nil))
				writers = append(writers, txn.ID{})
			case action < 10:
				if !ended {
					aborted[id] = rapid.Bool().Draw(t, "abort")
				}
				require.True(t, answered(d.do(Conclude{Txn: id, Commit: !aborted[id]})))
				if delete(open, id); id.Number == first {
					first++
				}
			case action == 10:
				d.history = persistence.History{Snapshot: d.core.snapshot()}
				d.wake()
			default:
				d.now = d.now.Add(d.core.SweepInterval)
				d.do(DescribeTxns{})
				d.wake()
			}
			e, stable, readable := d.core.durable.Extent, len(writers), 0
			if i := slices.IndexFunc(writers, func(id txn.ID) bool { return open[id] }); i >= 0 {
				stable = i
			}
			require.EqualValues(t, stable, e.Stable())
			require.LessOrEqual(t, e.Ledgers.First(), e.Stable())
			for p, id := range writers {
				stored := entry.Position(p) >= e.Ledgers.First()
				require.Equal(t, stored && aborted[id], e.IsAborted(entry.Position(p)))
				if p < stable && (!stored || !aborted[id]) {
					readable = p + 1
				}
			}
			require.EqualValues(t, readable, readableEnd(e))
		}
	})
}

func TestARestingTopicWakesToAskAboutAnOverdueTransaction(t *testing.T) {
	t.Parallel()
	d, id := newDesk(t), txn.ID{Number: 1}
	d.wake()
	d.do(Enlist{Txn: id, Deadline: epoch.Add(time.Minute).UnixMilli()})
	require.True(t, d.publish(&id))
	d.do(Unload{})
	require.WithinDuration(t, epoch.Add(time.Minute+inquiryPause), d.due, 0)

	d.now = d.due
	require.Contains(t, d.restart(), inquire{[]txn.ID{id}})
	d.do(disowned{})
	require.Zero(t, d.core.durable.Stable(), "its coordinator may have committed it")
	d.now = d.now.Add(inquiryPause)
	require.Contains(t, d.do(nil), inquire{[]txn.ID{id}})
	d.do(disowned{[]txn.ID{id}})
	require.True(t, d.core.durable.IsAborted(0))
	require.False(t, d.publish(&id))
}

func TestAnOutcomeWaitsForTheSubscriptionsAndIsRepeatedToThem(t *testing.T) {
	t.Parallel()
	d, id := newDesk(t), txn.ID{Number: 1}
	d.wake()
	for _, name := range []string{"kept", "deleted"} {
		d.do(CreateSubscription{NewSubscription{Name: name, Durable: true}})
		d.do(Enlist{Txn: id, Deadline: epoch.Add(time.Hour).UnixMilli(), Subscription: name})
	}
	require.False(t, d.publish(&id), "only its subscriptions were added")
	d.core.dispatcherUp(1)
	require.Contains(t, d.do(nil), forward{1, dispatchers.Enlist{Txn: id}})

	require.False(t, answered(d.do(Conclude{Txn: id, Commit: true})))
	d.core.dispatcherUp(1)
	require.Equal(t, []effect{forward{1, dispatchers.Conclude{Txn: id, Commit: true}}}, d.do(nil))
	require.False(t, answered(d.do(dispatchers.Concluded{Subscription: 1, Txn: id})))
	require.Contains(t, d.do(Unsubscribe{Subscription: "deleted"}), step{"topic stored an outcome", id})
	require.Empty(t, d.core.txns.open)
}

func TestATopicTakesPartInALimitedNumberOfTransactions(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.wake()
	enlist := func(number uint64) Enlist {
		return Enlist{Txn: txn.ID{Number: number}, Deadline: epoch.Add(time.Hour).UnixMilli()}
	}
	for number := range uint64(maxOpenTxns) {
		d.core.handle(enlist(number+1), kit.PID{}, d.now)
	}
	require.False(t, answered(d.do(enlist(maxOpenTxns+1))))
	require.True(t, answered(d.do(enlist(1))))
}
