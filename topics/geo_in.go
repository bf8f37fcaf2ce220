package topics

import (
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/policy"
	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/internal/session"
)

// An Origin makes a producer the replicator of another cluster. Each of its Sends has
// the entry's id there as its Sequence and LastSequence, and is stored only if that is
// past the cluster's Mark. Neither deduplication nor an exclusive producer has a say.
// It takes the place of the cluster's earlier replicator.
type Origin struct {
	Cluster string
	// Life tells the cluster's topic from an earlier one of its name.
	Life int64
	// Forget, if it is the cluster's mark, is dropped: the cluster's topic has been made
	// anew or restored, and gives out those ids again.
	Forget *Mark
	// Subscriptions are created as replicated ones, if they are missing.
	Subscriptions []string
}

// A Mark names an entry in the cluster where it was published. Its publish time tells
// it from one that has the same id in another history of that cluster.
type Mark struct {
	Cluster     string
	ID          entry.ID // entry.Earliest if there is none
	PublishTime int64
}

// A feed is the replicator of another cluster, while it is attached.
type feed struct {
	peer    *peer
	session session.Session
	client  session.Client
}

func (s *state) putOrigin(m *records.OriginMark) {
	if s.origins == nil {
		s.origins = map[string]*records.OriginMark{}
	}
	s.origins[m.Cluster] = m
}

func (t *core) markFrom(cluster string) Mark {
	m := t.origins[cluster]
	if m == nil {
		return Mark{Cluster: cluster, ID: entry.Earliest}
	}
	return Mark{Cluster: cluster, ID: entry.ID{Ledger: m.Ledger, Entry: m.Entry}, PublishTime: m.PublishTime}
}

func (t *core) setOrigin(m Mark, lack *records.Lack) {
	stored := &records.OriginMark{Cluster: m.Cluster, Ledger: m.ID.Ledger, Entry: m.ID.Entry, PublishTime: m.PublishTime, End: uint64(t.index.End)}
	stored.Life, stored.LifeBegan, stored.Lack = t.origins[m.Cluster].GetLife(), t.origins[m.Cluster].GetLifeBegan(), lack
	t.record(&records.TopicEvent{Event: &records.TopicEvent_OriginMarked{OriginMarked: stored}})
}

// hearFrom notes which life of a cluster's topic speaks. A new one has never had what is
// stored here so far, and so its subscriptions must not ack that.
func (t *core) hearFrom(cluster string, life int64) *fault.Error {
	var stored *records.OriginMark
	switch old := t.origins[cluster]; {
	case old == nil && len(t.origins) >= 2*policy.MaxClusters:
		return fault.New(fault.NotAllowed, "it has heard from the limit of %d clusters; use another topic", 2*policy.MaxClusters)
	case old == nil:
		stored = &records.OriginMark{Cluster: cluster, Ledger: entry.Earliest.Ledger, Entry: entry.Earliest.Entry, Life: life}
	case old.Life != life:
		stored = proto.CloneOf(old)
		stored.Life, stored.LifeBegan, stored.Lack = life, uint64(t.index.End), nil
	default:
		return nil
	}
	t.record(&records.TopicEvent{Event: &records.TopicEvent_OriginMarked{OriginMarked: stored}})
	return nil
}

func (t *core) attachFeed(msg Attach) {
	from := msg.Origin.Cluster
	if err := t.admitFeed(*msg.Origin); err != nil {
		t.confirm(msg.Session.Refuse(fault.New(err.Kind, "replicate from cluster %s to %s: %s", from, t.ref.Name, err.Text), kit.PID{}))
		return
	}
	p := t.peer(from)
	t.endFeed(p.feed)
	if forget := msg.Origin.Forget; forget != nil && *forget == t.markFrom(from) {
		t.setOrigin(Mark{Cluster: from, ID: entry.Earliest}, t.origins[from].Lack)
	}
	for _, name := range msg.Origin.Subscriptions {
		_, _ = t.counterpart(name) // A refusal must not hold the messages up. Its CatchUp reports it.
	}
	p.feed = &feed{peer: p, session: msg.Session, client: msg.Client}
	t.enrol(msg.Session, nil)
	t.answer(msg.Session.Conn, Attached{Session: msg.Session.ID, LastSequence: -1, Mark: new(t.markFrom(from))})
}

func (t *core) admitFeed(from Origin) *fault.Error {
	switch err := t.use(); {
	case err != nil:
		return err
	case !t.persistent():
		return t.errNotPersistent("take another cluster's messages")
	case t.terminated:
		return errTerminated
	case t.overQuota() != nil:
		return t.overQuota()
	}
	return t.hearFrom(from.Cluster, from.Life)
}

// feedOf returns nil unless the session is a replicator's.
func (t *core) feedOf(s session.Session) *feed {
	for _, p := range t.geo.peers {
		if p.feed != nil && p.feed.session == s {
			return p.feed
		}
	}
	return nil
}

// takeCopies stores the entries and the mark in one write.
func (t *core) takeCopies(f *feed, sends []Send) {
	mark, ids, run := t.markFrom(f.peer.cluster), make([]entry.ID, len(sends)), new(records.Appended)
	var messages, size int64
	lack := t.origins[mark.Cluster].GetLack()
	t.closeAgedLedger()
	for i := range sends {
		s := &sends[i]
		origin := entry.ID{Ledger: s.Sequence, Entry: s.LastSequence}
		if ids[i] = entry.Earliest; origin.Compare(mark.ID) <= 0 {
			continue
		}
		if lack == nil {
			lack = &records.Lack{Cluster: mark.Cluster, Life: t.origins[mark.Cluster].GetLife(), Ledger: origin.Ledger, Entry: origin.Entry - 1}
		}
		mark.ID, mark.PublishTime = origin, s.PublishTime
		messages, size = messages+int64(s.Messages), size+int64(len(s.Data))
		ids[i] = t.add(s, run)
		run = t.closeIfFull(ids[i], run)
	}
	if t.appended(run); messages > 0 {
		t.setOrigin(mark, lack)
	}
	f.peer.in.Add(t.now, messages, size)
	t.in.Add(t.now, messages, size)
	t.answer(f.session.Conn, Receipts{Session: f.session.ID, IDs: ids})
}

// endFeed takes nil too.
func (t *core) endFeed(f *feed) {
	if f != nil {
		f.peer.feed = nil
		t.dropHeld(f.session)
		t.strike(f.session)
		t.confirm(f.session.End())
	}
}

func (t *core) endFeeds() {
	for _, p := range t.geo.peers {
		t.endFeed(p.feed)
	}
}

// describe returns the zero values for nil.
func (f *feed) describe() (address string, since time.Time) {
	if f == nil {
		return "", time.Time{}
	}
	return f.client.Address, f.client.Since
}
