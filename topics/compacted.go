package topics

import (
	"slices"

	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/compaction"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/records"
)

// compacted is the stored state of compaction. The view itself is in rows.
//
// Invariant: if it exists, no ledger from Horizon on is trimmed, and index.Past
// has every trimmed ledger that has an entry in the view.
type compacted struct {
	exists bool
	compaction.Progress
	behind  int64 // the size of the entries from Horizon on
	running bool
	target  entry.Position
	failure string
	ended   int64 // Unix milliseconds
}

func (c compacted) record() *records.Compaction {
	return &records.Compaction{
		Horizon: uint64(c.Horizon), Offset: c.Offset, Entries: c.Entries, Size: c.Size, End: uint64(c.End), LastBatchSize: c.LastBatchSize,
		Behind: c.behind, Running: c.running, Target: uint64(c.target), Failure: c.failure, Ended: c.ended,
	}
}

// applyCompaction takes an event or a part of a snapshot. Nil is no view at all.
func (s *state) applyCompaction(r *records.Compaction) {
	if r == nil {
		s.compacted, s.index.Past = compacted{}, nil
		return
	}
	s.compacted = compacted{
		exists: true, behind: r.Behind, running: r.Running, target: entry.Position(r.Target), failure: r.Failure, ended: r.Ended,
		Progress: compaction.Progress{
			Horizon: entry.Position(r.Horizon), Offset: r.Offset, Entries: r.Entries, Size: r.Size, End: entry.Position(r.End), LastBatchSize: r.LastBatchSize,
		},
	}
	for _, l := range r.Past {
		s.index.Past = append(s.index.Past, entry.Start{Ledger: l.Id, First: entry.Position(l.First)})
	}
	if len(r.Emptied) > 0 {
		s.index.Past = slices.DeleteFunc(slices.Clone(s.index.Past), func(l entry.Start) bool {
			_, emptied := slices.BinarySearch(r.Emptied, l.Ledger)
			return emptied
		})
	}
}

// keepPast comes before the oldest ledgers are trimmed.
func (s *state) keepPast(ledgers uint64) {
	if s.compacted.exists {
		s.index.Past = append(s.index.Past, s.index.Starts[:ledgers]...)
	}
}

func (s *state) compactionSnapshot() *records.Compaction {
	if !s.compacted.exists {
		return nil
	}
	r := s.compacted.record()
	for _, l := range s.index.Past {
		r.Past = append(r.Past, &records.PastLedger{Id: l.Ledger, First: uint64(l.First)})
	}
	return r
}

// compactedView returns what a compacted consumer that joins now reads of the view.
func (t *core) compactedView() *dispatchers.View {
	// The view's deletion may be on its way to the disk.
	return &dispatchers.View{Ledgers: t.durable.Ledgers.Whole(), End: min(t.durable.compacted.Horizon, t.compacted.Horizon)}
}

// joining gives a consumer its subscription's view, which the first one chooses.
func (t *core) joining(sub *subscription, c dispatchers.Consumer) dispatchers.Join {
	if sub.sessions[0] == c.Session || sub.view == nil {
		if sub.view = nil; c.Mode.Compacted {
			sub.view = t.compactedView()
		}
	}
	if !c.Mode.Compacted {
		return dispatchers.Join{Consumer: c}
	}
	return dispatchers.Join{Consumer: c, View: sub.view}
}

// ledgersOf returns the ledgers in which a subscription can have its place.
func ledgersOf(sub *subscription, index entry.Ledgers) entry.Ledgers {
	if sub.view != nil {
		return index.Whole()
	}
	return index
}
