package topics

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/millis"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/policy"
	"github.com/geminga-mq/geminga/internal/session"
	"github.com/geminga-mq/geminga/internal/txn"
)

// A governed topic runs in a time of its own, and is woken as its bundle would wake it.
type governed struct {
	*rig
	t        *testing.T
	set      policy.Set
	stored   fakeShelf
	jobs     []any // the surveys and discards that the actor would run
	sent     []any
	restsTil int64
	starts   int
	deleted  bool
}

func newGoverned(t *testing.T, set policy.Set) *governed {
	g, settings := &governed{t: t, set: set}, testSettings()
	settings.LedgerEntries = 2
	g.rig = newRig(t, settings, names.Persistent, func(observed any) {
		switch e := observed.(type) {
		case commit:
			g.stored = append(g.stored[:len(g.stored):len(g.stored)], e.entries...)
		case survey, discard:
			g.jobs = append(g.jobs, e)
		case forget:
			g.deleted = true
		case send:
			if g.sent = append(g.sent, e.Message); e.To == bundlePID {
				g.restsTil = e.Message.(Resting).Until
			}
		}
	})
	g.tell(Last{})
	return g
}

// tell returns what the topic sends before it has nothing more to do at once.
func (g *governed) tell(msg any) []any {
	if g.sent = nil; g.core == nil {
		g.start()
		g.core.govern(g.set, g.now)
		g.starts, g.restsTil, g.jobs = g.starts+1, 0, nil
	}
	g.core.handle(msg, kit.PID{ID: "asker"}, g.now)
	g.settle()
	return g.sent
}

func (g *governed) change(set policy.Set) {
	g.set = set
	g.core.govern(set, g.now)
	g.settle()
}

func (g *governed) settle() {
	for discarding := false; g.core != nil; {
		switch {
		case g.step(true, true):
		case discarding:
			g.core.discarded(true)
			discarding = false
		case len(g.jobs) == 0:
			return
		default:
			job := g.jobs[0]
			g.jobs, discarding = g.jobs[1:], g.run(job)
		}
	}
}

func (g *governed) run(job any) (discarding bool) {
	if s, ok := job.(survey); ok {
		found, err := s.run(g.t.Context(), g.stored)
		require.NoError(g.t, err)
		g.core.surveyed(s, found, g.now)
		return false
	}
	for _, o := range job.(discard).orders {
		p := g.pairs[o.subscription]
		end, _ := g.core.index.Resolve(o.Before)
		floor := p.floor
		for floor < end && (o.SpareFrom == 0 || g.stored[floor].DeliverAt < o.SpareFrom) {
			floor++
		}
		p.ackBefore(floor)
	}
	return true
}

func (g *governed) sleep(d time.Duration) []any {
	var sent []any
	for until := g.now.Add(d); ; sent = append(sent, g.sent...) {
		at := millis.Time(g.restsTil)
		if g.sent = nil; g.core != nil {
			at = g.core.wakeAt()
		}
		if at.IsZero() || at.After(until) {
			g.now = until
			return sent
		}
		require.True(g.t, at.After(g.now), "the alarm would ring without end")
		if g.now = at; g.core == nil {
			g.tell(Housekeeping{})
		}
		g.settle()
	}
}

func (g *governed) attach(who string) any {
	return g.tell(Attach{Session: sessionOf(who), Client: session.Client{Name: who}, Access: Shared})[0]
}

func (g *governed) publish(n, size int, delay time.Duration) []any {
	sends := make([]Send, n)
	for i := range sends {
		sends[i] = Send{Data: make([]byte, size), Sequence: int64(i), Header: entry.Header{Messages: 1, PublishTime: g.now.UnixMilli()}}
		if delay > 0 {
			sends[i].DeliverAt = g.now.Add(delay).UnixMilli()
		}
	}
	return g.tell(Publish{Session: sessionOf("p"), Sends: sends})
}

// send publishes as a producer that leaves at once.
func (g *governed) send(n, size int, delay time.Duration) {
	g.tell(Last{})
	require.IsType(g.t, Attached{}, g.attach("p"))
	g.publish(n, size, delay)
	g.tell(Detach{sessionOf("p")})
}

func (g *governed) create() {
	g.tell(CreateSubscription{NewSubscription{Name: "s", Durable: true, Start: entry.Earliest}})
}

// backlog is that of the first subscription, on the disk.
func (g *governed) backlog() int { return int(g.replayed().index.End - g.disk.floor(1, 0)) }

func (g *governed) kept() int { return int(g.replayed().index.End - g.replayed().index.First()) }

func receipted(sent []any) (ids []entry.ID) {
	for _, msg := range sent {
		if r, ok := msg.(Receipts); ok {
			ids = append(ids, r.IDs...)
		}
	}
	return ids
}

func TestTTLActsOnATopicThatRests(t *testing.T) {
	g := newGoverned(t, policy.MessageTTL.With(policy.Set{}, 600))
	g.create()
	g.send(4, 1, 0)
	g.sleep(5 * time.Minute)
	g.send(2, 1, 0)
	g.sleep(5*time.Minute - time.Second)
	require.Nil(t, g.core)
	require.Equal(t, 6, g.backlog())
	g.sleep(time.Second)
	require.Equal(t, 2, g.backlog())
	g.sleep(5 * time.Minute)
	require.Zero(t, g.backlog())
	require.Zero(t, g.kept())
	g.sleep(100 * time.Hour)
	require.Equal(t, 4, g.starts, "once for each send, and once for each expiry")
}

func TestTTLCountsFromTheDueTime(t *testing.T) {
	g := newGoverned(t, policy.MessageTTL.With(policy.Set{}, 5))
	g.create()
	g.send(1, 1, time.Hour)
	g.sleep(time.Hour + 4*time.Second)
	require.Equal(t, 1, g.backlog())
	g.sleep(time.Second + g.settings.SweepInterval)
	require.Zero(t, g.backlog())
	require.Less(t, g.starts, 5)
}

func TestRetentionKeepsUntilEitherLimit(t *testing.T) {
	g := newGoverned(t, policy.Retention.With(policy.Set{}, policy.Kept{Time: 600, MiB: 2}))
	g.send(10, 512<<10, 0)
	g.sleep(10*time.Hour - time.Second)
	require.Equal(t, 4, g.kept(), "2 MiB")
	g.sleep(time.Second)
	require.Zero(t, g.kept())

	g = newGoverned(t, policy.Retention.With(policy.Set{}, policy.Kept{Time: -1, MiB: -1}))
	g.send(10, 512<<10, 0)
	g.sleep(1000 * time.Hour)
	require.Equal(t, 10, g.kept())
	require.Zero(t, g.restsTil)
}

func TestRetentionNeverTakesABacklog(t *testing.T) {
	g := newGoverned(t, policy.Retention.With(policy.Set{}, policy.Kept{Time: 1, MiB: 1}))
	g.create()
	g.send(10, 512<<10, 0)
	g.sleep(1000 * time.Hour)
	require.Equal(t, 10, g.kept())
}

func TestAQuotaKeepsProducersOutUntilTheBacklogShrinks(t *testing.T) {
	for overflow, kind := range map[policy.Overflow]fault.Kind{policy.HoldProducers: fault.HeldByQuota, policy.FailProducers: fault.OverQuota} {
		g := newGoverned(t, policy.SizeQuota.With(policy.Set{}, policy.Quota{Size: 100, Overflow: overflow}))
		g.create()
		g.attach("p")
		g.publish(10, 10, 0)
		require.Empty(t, g.sleep(time.Minute), "the backlog is at the quota")
		require.Contains(t, g.publish(1, 1, 0), session.Ended{})
		require.ErrorIs(t, g.attach("p").(session.Refused).Err, kind)

		g.sleep(10 * time.Minute)
		require.Nil(t, g.core)
		require.ErrorIs(t, g.attach("p").(session.Refused).Err, fault.Unavailable, "the topic has only just started")
		require.ErrorIs(t, g.attach("p").(session.Refused).Err, kind)

		g.pairs[1].ackBefore(1)
		g.settle()
		g.sleep(g.settings.SweepInterval)
		require.IsType(t, Attached{}, g.attach("p"))
	}
}

func TestEvictionLeavesNineTenths(t *testing.T) {
	g := newGoverned(t, policy.SizeQuota.With(policy.Set{}, policy.Quota{Size: 100, Overflow: policy.EvictBacklog}))
	g.create()
	g.send(25, 10, 0)
	g.sleep(g.settings.SweepInterval)
	require.Equal(t, 9, g.backlog())
}

func TestAnAgeQuota(t *testing.T) {
	g := newGoverned(t, policy.AgeQuota.With(policy.Set{}, policy.Quota{Age: 30, Overflow: policy.FailProducers}))
	g.create()
	g.send(3, 1, 0)
	g.sleep(29 * time.Second)
	require.IsType(t, Attached{}, g.attach("p"))
	require.Contains(t, g.sleep(time.Second), session.Ended{})
	require.Equal(t, 3, g.backlog())
	g.change(policy.AgeQuota.With(g.set, policy.Quota{Age: 30, Overflow: policy.EvictBacklog}))
	require.Zero(t, g.backlog())
	require.IsType(t, Attached{}, g.attach("p"))
}

func TestASubscriptionExpiresOnlyWhileUnused(t *testing.T) {
	g := newGoverned(t, policy.SubscriptionExpiry.With(policy.Set{}, 60))
	g.create()
	g.sleep(59 * time.Minute)
	g.tell(Subscribe{NewSubscription{Name: "s", Durable: true}, dispatchers.Consumer{Session: sessionOf("c")}})
	g.sleep(10 * time.Hour)

	// The node is down for longer than the policy allows.
	g.crash(0)
	g.now = g.now.Add(10 * time.Hour)
	g.tell(Housekeeping{})
	g.sleep(59 * time.Minute)
	require.Len(t, g.replayed().stored, 1)
	g.sleep(time.Minute)
	require.Empty(t, g.replayed().stored)
}

func TestTheSubscriptionOfDeadLettersNeverExpires(t *testing.T) {
	g := newGoverned(t, policy.SubscriptionExpiry.With(policy.Set{}, 60))
	g.tell(CreateSubscription{NewSubscription{Name: names.DeadLetterSubscription, Durable: true}})
	g.sleep(time.Hour)
	g.sleep(10 * time.Hour)
	require.Len(t, g.replayed().stored, 1)
}

func TestAnInactiveTopicGoesOnlyWithNothingToLose(t *testing.T) {
	inactive := func(mode policy.DeleteMode) policy.Set {
		return policy.InactiveTopics.With(policy.Set{}, policy.Inactivity{Delete: true, After: 600, Mode: mode})
	}
	for name, tt := range map[string]struct {
		set                 policy.Set
		subscribed, backlog bool
		after               time.Duration // 0: never
	}{
		"no policy":       {},
		"no subscription": {set: inactive(policy.WhenNoSubscriptions), backlog: true, after: 10 * time.Minute},
		"a subscription":  {set: inactive(policy.WhenNoSubscriptions), subscribed: true},
		"caught up":       {set: inactive(policy.WhenCaughtUp), subscribed: true, after: 10 * time.Minute},
		"a backlog":       {set: inactive(policy.WhenCaughtUp), subscribed: true, backlog: true},
		"retained": {
			set: policy.Retention.With(inactive(policy.WhenCaughtUp), policy.Kept{Time: 300, MiB: -1}), backlog: true, after: 5 * time.Hour,
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGoverned(t, tt.set)
			if tt.subscribed {
				g.create()
			}
			if tt.backlog {
				g.send(1, 1, 0)
			}
			if tt.after == 0 {
				g.sleep(1000 * time.Hour)
				require.False(t, g.deleted)
				require.Zero(t, g.restsTil)
				return
			}
			g.sleep(tt.after - time.Second)
			require.False(t, g.deleted)
			g.sleep(time.Second + g.settings.SweepInterval)
			require.True(t, g.deleted)
		})
	}
}

func TestSendsWaitForThePublishRate(t *testing.T) {
	g := newGoverned(t, policy.PublishRate.With(policy.Set{}, policy.Inflow{Messages: 10}))
	g.attach("p")
	sent := g.publish(100, 1, 0)
	require.Len(t, receipted(sent), 10)
	require.Contains(t, sent, Held{})
	require.Len(t, receipted(g.sleep(3*time.Second+50*time.Millisecond)), 30)

	g.tell(Detach{sessionOf("p")})
	require.Empty(t, receipted(g.sleep(time.Second)))
	require.Len(t, g.stored, 40, "what has no receipt is dropped with its session")

	g.attach("p")
	passed := receipted(g.publish(100, 1, 0))
	g.sent = nil
	g.change(policy.Set{})
	require.Len(t, append(passed, receipted(g.sent)...), 100)
}

func TestAHeldSendThatIsRefusedLeavesOthersTheirTurn(t *testing.T) {
	g := newGoverned(t, policy.PublishRate.With(policy.Set{}, policy.Inflow{Messages: 1}))
	g.attach("late")
	g.attach("p")
	g.publish(1, 1, 0)
	g.tell(Publish{Session: sessionOf("late"), Sends: []Send{{Header: entry.Header{Messages: 1}, Txn: &txn.ID{}}}})
	g.publish(3, 1, 0)
	sent := g.sleep(10 * time.Second)
	require.Contains(t, sent, session.Ended{})
	require.Len(t, receipted(sent), 3)
}

func TestAnOldMarkDropsNothingOnceDeduplicationIsBack(t *testing.T) {
	on := policy.Deduplication.With(policy.Set{}, true)
	g := newGoverned(t, on)
	g.send(5, 1, 0)
	g.send(5, 1, 0)
	require.Len(t, g.stored, 5)

	g.change(policy.Set{})
	require.EqualValues(t, -1, g.attach("p").(Attached).LastSequence)
	g.change(on)
	require.NotContains(t, receipted(g.publish(3, 1, 0)), entry.Earliest)
	require.Len(t, g.stored, 8)
}

func TestTheSubscribeRateIsForEachConsumer(t *testing.T) {
	var s subscribes
	try := func(address string, at time.Duration) *fault.Error {
		msg := Subscribe{Consumer: dispatchers.Consumer{Client: session.Client{Name: "c", Address: address}}}
		return s.count(msg, policy.Subscribes{Times: 2, Period: 30}, epoch.Add(at))
	}
	require.Nil(t, try("a:1", 0))
	require.Nil(t, try("a:2", time.Second))
	require.ErrorIs(t, try("a:3", 29*time.Second), fault.NotAllowed)
	require.Nil(t, try("b:1", 29*time.Second))
	require.Nil(t, try("a:4", 30*time.Second))
}
