package topics

import (
	"maps"
	"math"
	"slices"

	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/internal/txn"
)

// maxAbortedRuns is the most runs of aborted sequence numbers that are kept apart
// for one producer name. Past it the lowest are joined, so that a very old send may
// be stored twice, but none is lost.
const maxAbortedRuns = 1000

// unsettled are the sequence numbers that a producer name has used only in
// transactions that have not committed. They do not raise its mark, and can be used
// again though the mark has passed them. They are forgotten with the mark.
type unsettled struct {
	open    map[txn.ID]*claim
	aborted spans
}

// A claim is what an open transaction has used of one producer's numbers.
type claim struct {
	sent spans // a send among these is a repeat
	// reach are those that an abort would free. A batch may cover more than it names.
	reach spans
}

// named returns the numbers that s says it has.
func (s *Send) named() span { return span{s.Sequence, max(s.Sequence, s.LastSequence)} }

// reach returns the numbers that s may have. The Go client names only a batch's first.
func (s *Send) reach() span {
	more := min(max(int64(s.Messages)-1, 0), math.MaxInt64-s.Sequence)
	return span{s.Sequence, max(s.Sequence+more, s.LastSequence)}
}

// duplicate reports whether s repeats a send that is plain, committed, or in its own
// transaction. mark is the highest number of the first two kinds.
func (t *core) duplicate(p *producer, s *Send, mark int64) bool {
	if !t.Deduplication {
		return false
	}
	u := t.txns.unsettled[p.Client.Name]
	if u != nil && s.Txn != nil {
		if c := u.open[*s.Txn]; c != nil && c.sent.overlaps(span{s.Sequence, s.Sequence}) {
			return true
		}
	}
	return s.Sequence < 0 || s.Sequence <= mark && !u.overlaps(s.named())
}

// numbered follows the add of s, and stores what it does to the unsettled numbers.
func (t *core) numbered(p *producer, s *Send) {
	if !t.Deduplication {
		return
	}
	name, reach := p.Client.Name, s.reach()
	if s.Txn == nil && (s.Chunk.More() || !t.txns.unsettled[name].overlaps(reach)) {
		return
	}
	used := &records.NumbersUsed{Producer: name, First: reach.first, Last: s.named().last, Reach: reach.last, Unfinished: s.Chunk.More()}
	if s.Txn == nil {
		t.recordTxn(txn.ID{}, &records.TopicTxnEvent{Event: &records.TopicTxnEvent_Settled{Settled: used}})
		return
	}
	if t.marks[name] == nil {
		t.addMark(name, -1)
	}
	t.recordTxn(*s.Txn, &records.TopicTxnEvent{Event: &records.TopicTxnEvent_Claimed{Claimed: used}})
}

// overlaps may be called on nil.
func (u *unsettled) overlaps(x span) bool {
	if u == nil {
		return false
	}
	for _, c := range u.open {
		if c.reach.overlaps(x) {
			return true
		}
	}
	return u.aborted.overlaps(x)
}

// highest returns the highest number in an open transaction, or -1. It may be called on nil.
func (u *unsettled) highest() int64 {
	highest := int64(-1)
	if u != nil {
		for _, c := range u.open {
			highest = max(highest, c.sent.highest())
		}
	}
	return highest
}

func (u *unsettled) settle(x span) {
	u.aborted.remove(x)
	for _, c := range u.open {
		c.reach.remove(x)
	}
}

func (s *txnState) unsettledOf(name string) *unsettled {
	if s.unsettled == nil {
		s.unsettled = map[string]*unsettled{}
	}
	if s.unsettled[name] == nil {
		s.unsettled[name] = &unsettled{open: map[txn.ID]*claim{}}
	}
	return s.unsettled[name]
}

func (s *txnState) claim(id txn.ID, name string) *claim {
	u := s.unsettledOf(name)
	if u.open[id] == nil {
		u.open[id] = new(claim)
		s.open[id].producers = append(s.open[id].producers, name)
	}
	return u.open[id]
}

func (s *txnState) tidy(name string) {
	u := s.unsettled[name]
	if u.aborted.limit(maxAbortedRuns); len(u.open)+len(u.aborted) == 0 {
		delete(s.unsettled, name)
	}
}

// releaseClaims ends those of a transaction. A commit raises its producers' marks.
func (s *txnState) releaseClaims(id txn.ID, commit bool, marks map[string]*records.ProducerMark) {
	for _, name := range s.open[id].producers {
		u := s.unsettled[name]
		if u == nil || u.open[id] == nil { // The name has been forgotten.
			continue
		}
		c := u.open[id]
		delete(u.open, id)
		if commit {
			for _, x := range slices.Concat(c.reach, c.sent) {
				u.settle(x)
			}
			// An event that is not yet written may share the old mark.
			m := marks[name]
			marks[name] = &records.ProducerMark{Producer: name, Sequence: max(m.Sequence, c.sent.highest()), Used: m.Used}
		} else {
			for _, x := range c.reach {
				u.aborted.add(x)
			}
		}
		s.tidy(name)
	}
}

func (s *txnState) unsettledSnapshot() (list []*records.Unsettled) {
	for _, name := range slices.Sorted(maps.Keys(s.unsettled)) {
		u := s.unsettled[name]
		r := &records.Unsettled{Producer: name, Aborted: u.aborted.record()}
		for _, id := range txn.Sorted(u.open) {
			r.Open = append(r.Open, &records.NumbersClaim{Txn: id.Record(), Sent: u.open[id].sent.record(), Reach: u.open[id].reach.record()})
		}
		list = append(list, r)
	}
	return list
}

func (s *txnState) restoreUnsettled(list []*records.Unsettled) {
	for _, r := range list {
		s.unsettledOf(r.Producer).aborted = spansOf(r.Aborted)
		for _, c := range r.Open {
			*s.claim(txn.Of(c.Txn), r.Producer) = claim{spansOf(c.Sent), spansOf(c.Reach)}
		}
	}
}
