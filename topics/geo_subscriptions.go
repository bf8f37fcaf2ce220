package topics

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/persistence"
)

// Replicate says whether a durable subscription is replicated, and is answered with
// kit.Done. With no State it only asks, and is answered with Replicate.
type Replicate struct {
	Subscription string
	State        *bool
}

// Audit comes from the replicator to a cluster, and is answered with Standing. It is
// no use of the topic.
type Audit struct{ Cluster string }

// Standing is how far a topic's replicated subscriptions have got.
type Standing struct {
	Subscriptions []Progress
	Ledgers       entry.Ledgers
	Origins       []Arrival
}

// Progress says that a subscription has acked, and the replicator passed, all before Floor.
type Progress struct {
	Name  string
	Floor entry.Position
	// Leads says that it has been consumed or made replicated here since the topic
	// started. One that only follows has nothing to tell.
	Leads bool
	// Lacks are the entries that it may never have had: each cluster's up to any of its marks.
	Lacks []Mark
}

// An Arrival is the last entry from another cluster, and the position after it.
type Arrival struct {
	Mark
	End entry.Position
	// LifeBegan is 0, or else what is before it is of the time of an earlier topic there.
	LifeBegan entry.Position
}

// Lead tells a replicator that a subscription has come to lead.
type Lead struct{}

// CatchUp has a subscription ack what its counterpart in another cluster has: each
// cluster's entries after its marks in Lacks, and up to that in Acked. It creates the subscription if need be,
// is answered with kit.Done, and may be repeated. fault.Overloaded says that a repeat
// may ack more.
type CatchUp struct {
	From, Subscription string
	Life               int64 // as in Origin
	Acked, Lacks       []Mark
}

// A Laggard is a subscription that is to catch up.
type Laggard struct {
	CatchUp
	Standing
	// Floor and End bound its backlog, which can begin with what only the compacted view has.
	Floor, End entry.Position
	Dispatcher kit.PID
	Reader     *persistence.Reader
}

func (t *core) replicated(sub *subscription) bool { return t.stored[sub.id].GetReplicated() }

func (t *core) setReplicated(sub *subscription, on bool) {
	if sub.durable && t.replicated(sub) != on {
		stored := proto.CloneOf(t.stored[sub.id])
		stored.Replicated = on
		t.record(&records.TopicEvent{Event: &records.TopicEvent_Subscribed{Subscribed: stored}})
		t.used(sub) // A replicated one does not expire, so its time unused counts from here.
	}
}

// lead follows a client's use of a subscription, which with mark becomes replicated.
func (t *core) lead(sub *subscription, mark bool) {
	if mark {
		t.setReplicated(sub, true)
	}
	if sub.leads = t.replicated(sub); !sub.leads {
		return
	}
	for _, p := range t.geo.peers {
		if p.sub != nil {
			id := p.sub.id
			t.then(func() { t.do(rouse{id}) })
		}
	}
}

func (t *core) markReplicated(msg Replicate, sender kit.PID) *fault.Error {
	sub, err := t.find(msg.Subscription)
	switch {
	case err != nil:
		return err
	case msg.State == nil:
		t.answer(sender, Replicate{Subscription: sub.name, State: new(t.replicated(sub))})
		return nil
	case !sub.durable:
		return fault.New(fault.NotAllowed, "subscription %q of %s is not durable; replicate one that is", sub.name, t.ref.Name)
	}
	t.setReplicated(sub, *msg.State)
	t.lead(sub, false)
	t.answer(sender, kit.Done{})
	return nil
}

func (t *core) standing() Standing {
	s := Standing{Ledgers: t.durable.Ledgers}
	for _, m := range inOrder(t.origins) {
		s.Origins = append(s.Origins, Arrival{t.markFrom(m.Cluster), entry.Position(m.End), entry.Position(m.LifeBegan)})
	}
	return s
}

func (t *core) audit(msg Audit, sender kit.PID) {
	s, out := t.standing(), t.peer(msg.Cluster).sub
	for _, sub := range t.subscriptions.list {
		if out != nil && t.replicated(sub) {
			s.Subscriptions = append(s.Subscriptions, Progress{Name: sub.name, Floor: min(sub.hold, out.hold), Leads: sub.leads, Lacks: t.lacks(sub)})
		}
	}
	t.send(sender, s)
}

// lacks returns what has never come to the topic, or may have gone before sub was made.
func (t *core) lacks(sub *subscription) (marks []Mark) {
	all := slices.Clone(t.stored[sub.id].Lacks)
	for _, origin := range inOrder(t.origins) {
		all = append(all, origin.Lack)
	}
	for _, l := range all {
		if l != nil && l.Life == t.origins[l.Cluster].GetLife() {
			marks = append(marks, Mark{Cluster: l.Cluster, ID: entry.ID{Ledger: l.Ledger, Entry: l.Entry}})
		}
	}
	return marks
}

// perhapsTrimmed errs on the safe side: only a read could tell which of another cluster's entries are left.
func (t *core) perhapsTrimmed() []*records.Lack {
	if t.index.First() == 0 {
		return nil
	}
	lacks := []*records.Lack{{Cluster: t.Cluster, Ledger: t.index.Trimmed.Ledger, Entry: t.index.Trimmed.Entry}}
	for _, m := range inOrder(t.origins) {
		// Otherwise the mark is left from an earlier life, whose ids say nothing of this one's.
		if m.End > m.LifeBegan {
			lacks = append(lacks, &records.Lack{Cluster: m.Cluster, Life: m.Life, Ledger: m.Ledger, Entry: m.Entry})
		}
	}
	return lacks
}

// counterpart finds or creates the subscription that follows one in another cluster.
func (t *core) counterpart(name string) (*subscription, *fault.Error) {
	if names.OwnSubscription(name) {
		return nil, fault.New(fault.NotAllowed, "subscription %.80q is the node's own, and follows no other", name)
	}
	if t.subscriptions.byName[name] == nil {
		if err := t.create(NewSubscription{Name: name, Durable: true, Start: entry.Earliest}); err != nil {
			return nil, err
		}
		stored := proto.CloneOf(t.stored[t.subscriptions.byName[name].id])
		stored.Replicated, stored.Lacks = true, t.perhapsTrimmed()
		t.record(&records.TopicEvent{Event: &records.TopicEvent_Subscribed{Subscribed: stored}})
	}
	if sub := t.subscriptions.byName[name]; t.replicated(sub) {
		return sub, nil
	}
	return nil, fault.New(fault.NotAllowed, "subscription %q of %s is not replicated in cluster %s, and so follows no other; make it so there", name, t.ref.Name, t.Cluster)
}

func (t *core) catchUp(msg CatchUp, sender kit.PID) *fault.Error {
	if !t.persistent() {
		return t.errNotPersistent("replicate a subscription")
	}
	if err := t.hearFrom(msg.From, msg.Life); err != nil {
		return err
	}
	sub, err := t.counterpart(msg.Subscription)
	switch {
	case err != nil:
		return err
	case !sub.heard:
		return t.errDown(sub)
	case uint64(max(sub.hold, t.index.First())) < t.origins[msg.From].LifeBegan:
		return fault.New(fault.NotAllowed, "subscription %q of %s has a backlog in cluster %s from before the topic was made anew in cluster %s; consume or clear it there",
			sub.name, t.ref.Name, t.Cluster, msg.From)
	}
	t.then(func() {
		l := Laggard{CatchUp: msg, Standing: t.standing(), Floor: max(sub.hold, t.index.Oldest()), End: t.durable.Stable()}
		t.do(catchUp{l, sub.id, sender})
	})
	return nil
}
