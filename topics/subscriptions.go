package topics

import (
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/cursors"
	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/internal/session"
	"github.com/geminga-mq/geminga/internal/throttle"
)

const (
	// maxSubscriptions is the most that a topic can have, readers included.
	maxSubscriptions = 10_000
	// firstVolatileID keeps the ids that are never stored apart from the others.
	firstVolatileID = 1 << 63
)

type subscription struct {
	id         uint64
	name       string
	durable    bool
	start      entry.Position
	properties map[string]string

	// hold is the first position that the cursor may still need. It is 0 until
	// a recovered cursor has been heard from.
	hold  entry.Position
	heard bool
	// cutOff says that the topic has given up on consumers or a seek. The cursor
	// may have stored more for them than hold shows.
	cutOff bool

	seeks cursors.Seeks
	// pastSeeks are those that its next dispatcher will not be sent. That one
	// must not count the others as done before it has them.
	pastSeeks cursors.Seeks
	seekers   []kit.PID // who waits for a seek
	soughtTo  *entry.Position
	// keepUntil carries a subscription that is not durable across a seek.
	keepUntil time.Time

	// leads says that other clusters are told of its progress.
	leads bool

	out throttle.Limiter
	// view is what its compacted consumers read, or last read.
	view     *dispatchers.View
	sessions []session.Session
	down     bool // its dispatcher has crashed and is not yet rebuilt

	subscribers map[session.Session]subscriber // who is behind each of sessions
}

type subscriptions struct {
	list         []*subscription // in the order of creation
	byID         map[uint64]*subscription
	byName       map[string]*subscription
	consumers    int
	lastVolatile uint64
}

func newSubscriptions() subscriptions {
	return subscriptions{byID: map[uint64]*subscription{}, byName: map[string]*subscription{}, lastVolatile: firstVolatileID}
}

func (ss *subscriptions) add(sub *subscription) {
	ss.list = append(ss.list, sub)
	ss.byID[sub.id], ss.byName[sub.name] = sub, sub
}

func (ss *subscriptions) has(sub *subscription) bool { return ss.byID[sub.id] == sub }

func (t *core) restore(stored *records.Subscription) {
	sub := &subscription{
		id: stored.Id, name: stored.Name, durable: true, start: entry.Position(stored.Start), properties: stored.Properties,
	}
	t.subscriptions.add(sub)
	t.do(startActors{sub})
}

func (t *core) find(name string) (*subscription, *fault.Error) {
	if sub := t.subscriptions.byName[name]; sub != nil && !replicates(name) {
		return sub, nil
	}
	return nil, fault.New(fault.SubscriptionNotFound, "%s has no subscription %q", t.ref.Name, name)
}

func (t *core) createSubscription(spec NewSubscription, sender kit.PID) *fault.Error {
	switch {
	case !t.persistent():
		return t.errNotPersistent("create a subscription with no consumer")
	case t.subscriptions.byName[spec.Name] != nil:
		return fault.New(fault.Exists, "%s already has a subscription %q", t.ref.Name, spec.Name)
	}
	if err := t.create(spec); err != nil {
		return err
	}
	t.lead(t.subscriptions.byName[spec.Name], spec.Replicated)
	t.answer(sender, kit.Done{})
	return nil
}

func (t *core) autoCreate(spec NewSubscription) *fault.Error {
	if spec.Durable && !t.AutoCreateSubscriptions {
		return fault.New(fault.SubscriptionNotFound,
			"subscription %q does not exist; create it with the admin API, or turn on the policy auto-subscription-creation or broker.auto_create_subscriptions", spec.Name)
	}
	return t.create(spec)
}

func (t *core) create(spec NewSubscription) *fault.Error {
	if len(t.subscriptions.list) >= maxSubscriptions {
		return fault.New(fault.NotAllowed, "the topic has the limit of %d subscriptions; delete some", maxSubscriptions)
	}
	if err := t.limitSubscriptions(spec.Name); err != nil {
		return err
	}
	t.establish(spec)
	return nil
}

// establish is create with no limit.
func (t *core) establish(spec NewSubscription) {
	ss, start := &t.subscriptions, t.index.End
	if t.persistent() && spec.Compacted {
		start, _ = t.index.Whole().Resolve(spec.Start)
	} else if t.persistent() {
		start, _ = t.index.Resolve(spec.Start)
	}
	if spec.Start.Ledger == entry.Latest.Ledger {
		start = t.view().Stable() // The end could be in the middle of a transaction.
	}
	sub := &subscription{name: spec.Name, durable: spec.Durable, start: start, properties: spec.Properties, hold: start, heard: true}
	if spec.Durable {
		sub.id = t.lastSubscription + 1
		stored := &records.Subscription{Id: sub.id, Name: sub.name, Start: uint64(start), Properties: spec.Properties}
		t.record(&records.TopicEvent{Event: &records.TopicEvent_Subscribed{Subscribed: stored}})
	} else {
		ss.lastVolatile++
		sub.id = ss.lastVolatile
	}
	ss.add(sub)
	t.patrol.stale = true
	t.noteUse()
	// A cursor that wrote before its subscription was durable could leave its
	// acks to the next subscription of that id.
	t.then(func() {
		if ss.has(sub) {
			t.do(startActors{sub})
		}
	})
}

func (t *core) unsubscribe(msg Unsubscribe, sender kit.PID) *fault.Error {
	sub, err := t.find(msg.Subscription)
	if err != nil {
		return err
	}
	if !msg.Force && slices.ContainsFunc(sub.sessions, func(s session.Session) bool { return s != msg.By }) {
		return fault.New(fault.InUse, "subscription %q of %s has active consumers; close them, or use force", sub.name, t.ref.Name)
	}
	t.release(sub, msg.By)
	t.drop(sub)
	t.answer(sender, kit.Done{})
	return nil
}

func (t *core) label(msg Label, sender kit.PID) *fault.Error {
	sub, err := t.find(msg.Subscription)
	if err != nil {
		return err
	}
	if sub.properties = msg.Properties; sub.durable {
		stored := proto.CloneOf(t.stored[sub.id])
		stored.Properties = msg.Properties
		t.record(&records.TopicEvent{Event: &records.TopicEvent_Subscribed{Subscribed: stored}})
	}
	t.answer(sender, kit.Done{})
	return nil
}

func (t *core) drop(sub *subscription) {
	ss := &t.subscriptions
	t.evict(sub)
	ss.list = slices.DeleteFunc(ss.list, func(other *subscription) bool { return other == sub })
	delete(ss.byID, sub.id)
	delete(ss.byName, sub.name)
	t.do(stopActors{sub.id})
	t.patrol.stale = true
	if sub.durable {
		t.record(&records.TopicEvent{Event: &records.TopicEvent_Unsubscribed{Unsubscribed: sub.id}})
		t.next.erased = append(t.next.erased, sub.id)
		t.excuse(sub.id)
	}
	t.sweepSoon()
}

// advanced ignores a floor from before a seek, which may since have gone back.
func (t *core) advanced(msg cursors.Advanced) {
	if sub := t.subscriptions.byID[msg.Subscription]; sub != nil && msg.Seeks == sub.seeks {
		sub.hold, sub.heard, sub.seekers = msg.Floor, true, nil
		t.patrol.stale = true
		t.sweepSoon()
		t.releaseReceipts()
	}
}

// dispatcherDown follows a crash, which has ended the subscription's consumers.
func (t *core) dispatcherDown(id uint64, now time.Time) {
	t.now = now
	switch sub := t.subscriptions.byID[id]; {
	case sub == nil:
	case sub.durable:
		sub.down, sub.pastSeeks = true, sub.seeks
		t.evict(sub)
	default:
		t.drop(sub)
	}
}

func (t *core) dispatcherUp(id uint64) {
	if sub := t.subscriptions.byID[id]; sub != nil {
		sub.down = false
		t.briefAll(id)
	}
}

func (t *core) errDown(sub *subscription) *fault.Error {
	return fault.New(fault.Unavailable, "subscription %q of %s is restarting; try again", sub.name, t.ref.Name)
}

func (t *core) errNotPersistent(action string) *fault.Error {
	return fault.New(fault.Unsupported, "cannot %s: %s stores nothing; use a persistent topic", action, t.ref.Name)
}

func (t *core) dispatcherConfig(sub *subscription, self kit.PID) dispatchers.Config {
	return dispatchers.Config{
		Settings: t.dispatchSettings(sub), Extent: t.durable.Extent, Seeks: sub.pastSeeks,
		Subscription: dispatchers.Subscription{ID: sub.id, Name: sub.name, Durable: sub.durable, Topic: t.ref.Name, TopicActor: self},
	}
}
