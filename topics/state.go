package topics

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/millis"
	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/persistence"
)

// state is what a topic stores. Only apply changes it.
//
// Invariant: ledgers and index.Starts describe the same ledgers, and all but
// the last are closed.
type state struct {
	ledgers       []ledger
	index         entry.Ledgers
	lastBatchSize int32

	stored           map[uint64]*records.Subscription
	lastSubscription uint64

	// unused says since when a subscription, or the wholeTopic, has had no clients.
	unused map[uint64]int64

	epoch               *uint64
	terminated, deleted bool
	marks               map[string]*records.ProducerMark
	unfinished          unfinished
	compacted           compacted
	sources             Marks
	origins             map[string]*records.OriginMark // nil until it has one
	txns                txnState
	archiving           *records.Archiving // nil until there has been any
}

// A ledger's times are Unix milliseconds.
type ledger struct {
	opened, lastAppend int64 // by the node's clock
	latestPublish      int64
	earliestDue        int64 // 0 if no entry is delayed
	archived           int64 // 0 until all of it is in the archive
	size               int64
	closed             bool
}

func newState() *state {
	return &state{stored: map[uint64]*records.Subscription{}, unused: map[uint64]int64{}, marks: map[string]*records.ProducerMark{}, sources: Marks{}}
}

// open returns the ledger that takes entries, or nil.
func (s *state) open() *ledger {
	if n := len(s.ledgers); n > 0 && !s.ledgers[n-1].closed {
		return &s.ledgers[n-1]
	}
	return nil
}

func (s *state) apply(event *records.TopicEvent) {
	switch e := event.Event.(type) {
	case *records.TopicEvent_LedgerOpened:
		s.addLedger(e.LedgerOpened)
	case *records.TopicEvent_LedgerClosed:
		s.open().closed = true
	case *records.TopicEvent_Appended:
		l := s.open()
		l.size += e.Appended.Size
		l.lastAppend = max(l.lastAppend, e.Appended.At)
		l.latestPublish = max(l.latestPublish, e.Appended.LatestPublish)
		l.earliestDue = millis.Earlier(l.earliestDue, e.Appended.EarliestDue)
		if s.compacted.exists {
			s.compacted.behind += e.Appended.Size
		}
		s.index.End += entry.Position(e.Appended.Entries)
		s.lastBatchSize = e.Appended.LastBatchSize
		s.unfinished.apply(e.Appended)
	case *records.TopicEvent_Trimmed:
		s.keepPast(e.Trimmed)
		s.index.Trimmed = s.index.ID(s.index.EndOf(int(e.Trimmed)-1) - 1)
		s.ledgers, s.index.Starts = s.ledgers[e.Trimmed:], s.index.Starts[e.Trimmed:]
		s.txns.trim(s.index.First())
	case *records.TopicEvent_Subscribed:
		s.stored[e.Subscribed.Id], s.lastSubscription = e.Subscribed, max(s.lastSubscription, e.Subscribed.Id)
	case *records.TopicEvent_Unsubscribed:
		delete(s.stored, e.Unsubscribed)
		delete(s.unused, e.Unsubscribed)
	case *records.TopicEvent_Unused:
		s.applyUnused(e.Unused)
	case *records.TopicEvent_EpochRaised:
		s.epoch = &e.EpochRaised
	case *records.TopicEvent_Terminated:
		s.terminated = true
	case *records.TopicEvent_Deleted:
		s.deleted = true
	case *records.TopicEvent_Marked:
		s.marks[e.Marked.Producer] = e.Marked
	case *records.TopicEvent_MarksExpired:
		maps.DeleteFunc(s.marks, func(_ string, m *records.ProducerMark) bool { return m.Used < e.MarksExpired })
		maps.DeleteFunc(s.txns.unsettled, func(name string, _ *unsettled) bool { return s.marks[name] == nil })
	case *records.TopicEvent_Forwarded:
		s.sources.Put(e.Forwarded)
	case *records.TopicEvent_SourceEnded:
		s.sources.Forget(e.SourceEnded)
	case *records.TopicEvent_OriginMarked:
		s.putOrigin(e.OriginMarked)
	case *records.TopicEvent_Txn:
		s.txns.apply(e.Txn, s.marks)
	case *records.TopicEvent_Compacted:
		s.applyCompaction(e.Compacted)
	case *records.TopicEvent_Uncompacted:
		s.applyCompaction(nil)
	case *records.TopicEvent_Archiving:
		s.applyArchiving(e.Archiving)
	default:
		panic("a topic event of an unknown kind")
	}
}

func (s *state) addLedger(l *records.Ledger) {
	s.index.Starts = append(s.index.Starts, entry.Start{Ledger: l.Id, First: entry.Position(l.First)})
	s.ledgers = append(s.ledgers, ledger{
		opened: l.Opened, lastAppend: max(l.Opened, l.LastAppend), latestPublish: l.LatestPublish, earliestDue: l.EarliestDue, size: l.Size, closed: l.Closed,
		archived: l.Archived,
	})
}

func (s *state) snapshot() []byte {
	snap := &records.TopicSnapshot{
		End: uint64(s.index.End), TrimmedLedger: s.index.Trimmed.Ledger, TrimmedEntry: s.index.Trimmed.Entry,
		LastBatchSize: s.lastBatchSize, Subscriptions: inOrder(s.stored), LastSubscription: s.lastSubscription,
		Epoch: s.epoch, Terminated: s.terminated, Deleted: s.deleted, Marks: inOrder(s.marks), Sources: s.sources.List(),
	}
	snap.Txns, snap.Compaction, snap.Archiving = s.txns.snapshot(), s.compactionSnapshot(), s.archiving
	snap.Origins = inOrder(s.origins)
	snap.Chunked, snap.Chunks = s.unfinished.messages, s.unfinished.chunks
	for i, l := range s.ledgers {
		snap.Ledgers = append(snap.Ledgers, &records.Ledger{
			Id: s.index.Starts[i].Ledger, First: uint64(s.index.Starts[i].First), Opened: l.opened, LastAppend: l.lastAppend,
			Size: l.size, LatestPublish: l.latestPublish, EarliestDue: l.earliestDue, Closed: l.closed, Archived: l.archived,
		})
	}
	for _, id := range slices.Sorted(maps.Keys(s.unused)) {
		snap.Unused = append(snap.Unused, &records.Unused{Subscription: id, Since: s.unused[id]})
	}
	return records.Encode(snap)
}

func replay(history persistence.History) (*state, error) {
	var snap records.TopicSnapshot
	if err := snap.UnmarshalVT(history.Snapshot); err != nil {
		return nil, fmt.Errorf("read the topic's snapshot: %w", err)
	}
	s := newState()
	s.index = entry.Ledgers{End: entry.Position(snap.End), Trimmed: entry.ID{Ledger: snap.TrimmedLedger, Entry: snap.TrimmedEntry}}
	s.lastBatchSize, s.lastSubscription = snap.LastBatchSize, snap.LastSubscription
	s.epoch, s.terminated, s.deleted = snap.Epoch, snap.Terminated, snap.Deleted
	for _, l := range snap.Ledgers {
		s.addLedger(l)
	}
	for _, sub := range snap.Subscriptions {
		s.stored[sub.Id] = sub
	}
	for _, u := range snap.Unused {
		s.applyUnused(u)
	}
	for _, m := range snap.Marks {
		s.marks[m.Producer] = m
	}
	s.applyCompaction(snap.Compaction)
	s.archiving = snap.Archiving
	s.unfinished = unfinished{messages: snap.Chunked, chunks: snap.Chunks}
	for _, m := range snap.Origins {
		s.putOrigin(m)
	}
	for _, m := range snap.Sources {
		s.sources.Put(m)
	}
	if err := s.txns.restore(snap.Txns); err != nil {
		return nil, err
	}
	for _, data := range history.Events {
		var write records.TopicEvents
		if err := write.UnmarshalVT(data); err != nil {
			return nil, fmt.Errorf("read an event of the topic: %w", err)
		}
		for _, event := range write.Events {
			s.apply(event)
		}
	}
	return s, nil
}

// inOrder returns a map's values by key, so that no output depends on map order.
func inOrder[K cmp.Ordered, V any](m map[K]V) []V {
	values := make([]V, 0, len(m))
	for _, k := range slices.Sorted(maps.Keys(m)) {
		values = append(values, m[k])
	}
	return values
}
