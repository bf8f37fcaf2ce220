package topics

import (
	"sort"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/entry"
)

// last answers a Last with an entry that consumers can be sent. A reader goes on
// until it has seen that one, and would wait for ever for any other.
func (t *core) last(msg Last, sender kit.PID) {
	if t.lastInView(msg, sender) {
		return
	}
	tail, index, end := t.tail(msg.Subscription), t.durable.Ledgers, readableEnd(t.durable.Extent)
	if end == index.End {
		t.send(sender, tail)
		return
	}
	if sub := t.subscriptions.byName[msg.Subscription]; sub != nil {
		tail.SoughtEnd = sub.soughtTo != nil && *sub.soughtTo >= end
	}
	if tail.ID, tail.BatchSize = entry.Earliest, 0; end <= index.First() {
		t.send(sender, tail)
		return
	}
	tail.ID = index.ID(end - 1)
	t.do(sizeTail{tail, end - 1, sender})
}

func (t *core) tail(subscription string) Tail {
	index := t.durable.Ledgers
	tail := Tail{ID: entry.Earliest, MarkDelete: entry.Earliest}
	if index.First() < index.End && t.persistent() {
		tail.ID, tail.BatchSize = index.ID(index.End-1), t.durable.lastBatchSize
	}
	if sub := t.subscriptions.byName[subscription]; sub != nil {
		tail.MarkDelete = index.Before(sub.hold)
		if sub.hold < index.First() {
			tail.MarkDelete = ledgersOf(sub, index).Before(sub.hold)
		}
		tail.SoughtEnd = sub.soughtTo != nil && *sub.soughtTo == index.End
	}
	return tail
}

// lastInView answers a compacted consumer's Last, and reports whether the last
// entry that it will be sent is one of the view. The topic's own last may have
// been dropped, and a reader would wait for it for ever.
func (t *core) lastInView(msg Last, sender kit.PID) bool {
	sub, end := t.subscriptions.byName[msg.Subscription], readableEnd(t.durable.Extent)
	if !msg.Compacted || sub == nil || sub.view == nil || !t.durable.compacted.exists || end > max(sub.view.End, t.durable.Ledgers.First()) {
		return false
	}
	whole, c := t.durable.Ledgers.Whole(), t.durable.compacted
	tail := Tail{ID: entry.Earliest, MarkDelete: t.tail(sub.name).MarkDelete, SoughtEnd: sub.soughtTo != nil && *sub.soughtTo >= c.End}
	if c.End > 0 {
		tail.ID, tail.BatchSize = whole.ID(c.End-1), c.LastBatchSize
	}
	t.send(sender, tail)
	return true
}

// readableEnd returns the position after the last entry that is neither undecided nor aborted.
func readableEnd(e dispatchers.Extent) entry.Position {
	end := uint64(e.Stable())
	if end == 0 || !e.IsAborted(entry.Position(end-1)) {
		return entry.Position(end)
	}
	// The first position from which all up to end are aborted.
	rank := e.Aborted.Rank(end - 1)
	return entry.Position(sort.Search(int(end), func(i int) bool {
		p := uint64(i)
		return e.Aborted.Contains(p) && rank-e.Aborted.Rank(p) == end-1-p
	}))
}
