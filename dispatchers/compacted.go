package dispatchers

import (
	"sort"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/geminga-mq/geminga/internal/compaction"
	"github.com/geminga-mq/geminga/internal/entry"
)

// maxThinned is how many unacked batches' kept slots are remembered. Any more
// can be acked only whole, or after the consumer has reconnected.
const maxThinned = 50_000

// A View is the part of a topic that compacted consumers read from its compacted
// view. It stays as it was when the first of them joined: what compaction passes
// later they get as it was sent, and so they miss no deletion of a key.
type View struct {
	// Ledgers include the trimmed ones.
	Ledgers entry.Ledgers
	End     entry.Position
}

// viewing is the progress of a subscription's consumers through their View.
//
// Invariant: each position from the floor up to seen is acked, or open, or is
// not in the view.
type viewing struct {
	View
	page compaction.Page
	seen entry.Position
	open queue
	// thinned are the open batches that have lost messages, and slots what they kept.
	thinned roaring64.Bitmap
	slots   map[entry.Position]entry.AckSet
	// acking is set by the first ack, and lastAck is the furthest.
	acking  bool
	lastAck entry.Position
}

// beginViewing follows the first consumer's joining. view is nil unless it reads one.
func (d *core) beginViewing(view *View) {
	if d.view = nil; view != nil {
		d.view = &viewing{View: *view, slots: map[entry.Position]entry.AckSet{}}
	}
	d.progress.AckBefore(d.ledgersAt(0).First())
}

func (d *core) inView(p entry.Position) bool { return d.view != nil && p < d.view.End }

// ledgersAt returns the ledgers that name a position.
func (d *core) ledgersAt(p entry.Position) entry.Ledgers {
	if d.inView(p) {
		return d.view.Ledgers
	}
	return d.extent.Ledgers
}

// resolve is Ledgers.Resolve for an id that a consumer has been sent.
func (d *core) resolve(id entry.ID) (entry.Position, bool) {
	if d.view != nil {
		if p, exact := d.view.Ledgers.Resolve(id); d.inView(p) {
			return p, exact
		}
	}
	return d.extent.Ledgers.Resolve(id)
}

func (v *viewing) rewind() {
	if v != nil {
		v.seen, v.open = 0, queue{}
		v.thinned.Clear()
		clear(v.slots)
	}
}

// offerPage sends what the core wants of the page, and reports whether it wanted any.
func (d *core) offerPage(now time.Time) (wanted bool) {
	v := d.view
	for {
		p, from := d.head(now)
		if from == nil || p < v.page.From || p >= v.page.End {
			return wanted
		}
		if d.pace(now) {
			return true
		}
		kept := v.page.Entries
		kept = kept[sort.Search(len(kept), func(i int) bool { return kept[i].Position >= p }):]
		var e *compaction.Kept
		if len(kept) > 0 && kept[0].Position == p {
			e, kept = &kept[0], kept[1:]
		}
		next := v.page.End
		if len(kept) > 0 {
			next = kept[0].Position
		}
		from.edit().RemoveRange(uint64(p), uint64(next))
		if v.seen, wanted = max(v.seen, next), true; e != nil {
			d.placeKept(e, now)
		}
	}
}

// placeKept has one consumer to choose from, which is ready.
func (d *core) placeKept(e *compaction.Kept, now time.Time) {
	v, c := d.view, d.picker.pick(slot(e.KeyHash))
	if c == nil && !d.sub.Durable {
		return
	}
	if unacked := d.progress.Left(e.Position); unacked != nil && e.Slots != nil && unacked.And(e.Slots).Count() == 0 {
		return
	}
	v.open.add(e.Position)
	if c == nil || d.withhold(e.Position) {
		return
	}
	left := d.progress.Free(e.Position)
	if e.Slots != nil {
		if v.thinned.Add(uint64(e.Position)); len(v.slots) < maxThinned {
			v.slots[e.Position] = e.Slots
		}
		if left == nil {
			left = e.Slots
		}
		left = left.And(e.Slots)
	}
	d.send(&e.Entry, left, c, now)
}

// acked notes an ack, and returns what it leaves of the messages that were sent.
// Clients never ack the slots that are hidden from them.
func (v *viewing) acked(p entry.Position, left entry.AckSet) entry.AckSet {
	if v == nil {
		return left
	}
	v.acking, v.lastAck = true, max(v.lastAck, p)
	if slots := v.slots[p]; slots != nil {
		return left.And(slots)
	}
	return left
}

// passGaps moves the floor over what compaction has dropped. On a durable
// subscription that waits for an ack: a consumer that only looks must leave the
// backlog whole for one that does not read compacted.
func (d *core) passGaps() {
	v := d.view
	if v == nil || d.sub.Durable && !v.acking {
		return
	}
	for {
		p, ok := v.open.first()
		if !ok {
			d.progress.AckBefore(v.seen)
			return
		}
		// Go's readers wait for every slot before they ack a batch, so they never ack these.
		passed := !d.sub.Durable && p < v.lastAck && v.thinned.Contains(uint64(p))
		if !passed && !d.progress.Acked(p) {
			d.progress.AckBefore(p)
			return
		}
		v.open.remove(p)
		v.thinned.Remove(uint64(p))
		delete(v.slots, p)
	}
}
