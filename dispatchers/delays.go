package dispatchers

import (
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/millis"
	"github.com/geminga-mq/geminga/persistence"
)

const (
	// delayTick is the least time between two reads of the index.
	delayTick = 20
	// maxDelayRows is the most rows of one read.
	maxDelayRows = 10_000
	// maxSleep keeps a due time in the far future from overflowing a timer.
	maxSleep = int64(time.Hour / time.Millisecond)
)

// delays holds entries back until they are due. Only their positions are in
// memory; their due times stay in the topic's index on disk, which is read
// forwards as time passes. Times are Unix milliseconds.
//
// Invariant: a held entry is late, or its row is at or after from, and is not
// due before next unless a read is under way.
type delays struct {
	held roaring64.Bitmap
	// late chunks are due, and held until the next read ends, because it may
	// release earlier chunks of their messages.
	late []entry.Position
	from persistence.Delay
	next int64 // 0 if unknown
	// clock is the last millisecond that has wholly passed. Senders cut a due time
	// down to one, and the entry must not come early by the rest. The clock never
	// goes back, or an entry could be held behind from.
	clock    int64
	reading  bool
	readUpTo int64

	foresight foresight
}

func (t *delays) tick(now time.Time) { t.clock = max(t.clock, now.UnixMilli()-1) }

// hold keeps the entry if it is not yet due, or is a late chunk.
func (t *delays) hold(e *entry.Entry, now time.Time) bool {
	if e.DeliverAt == 0 {
		return false
	}
	if t.tick(now); e.DeliverAt <= t.clock {
		if e.Chunk.Index == 0 || !t.mayHold(e.DeliverAt) {
			return false
		}
		t.held.Add(uint64(e.Position))
		t.late = append(t.late, e.Position)
		return true
	}
	t.await(e.DeliverAt)
	t.held.Add(uint64(e.Position))
	t.foresight.met++
	return true
}

// await comes before the holding of entries that are due no sooner than a time after the clock.
func (t *delays) await(due int64) {
	if t.held.IsEmpty() && !t.reading {
		t.from, t.next = persistence.Delay{Due: t.clock}, 0
	}
	t.expect(due)
}

// mayHold reports whether an entry with this due time could still be held.
func (t *delays) mayHold(due int64) bool {
	return !t.held.IsEmpty() && t.from.Due <= due && (t.reading || t.next != 0 && t.next <= due)
}

func (t *delays) expect(due int64) { t.next = millis.Earlier(t.next, due) }

func (t *delays) idle() bool { return t.reading || t.next == 0 || t.held.IsEmpty() }

// readAt is when the next read is due. Rows left over from the last one are due
// at once.
func (t *delays) readAt() int64 {
	if t.next <= t.readUpTo {
		return t.next
	}
	return max(t.next, t.readUpTo+delayTick)
}

func (t *delays) wakeAt(now time.Time) time.Time {
	if t.idle() {
		return time.Time{}
	}
	return time.UnixMilli(min(t.readAt(), now.UnixMilli()+maxSleep) + 1)
}

// startRead returns the rows to read, if it is time. Answer with core.delaysRead.
func (t *delays) startRead(now time.Time) (from persistence.Delay, upTo int64, ok bool) {
	if t.tick(now); t.idle() || t.readAt() > t.clock {
		return persistence.Delay{}, 0, false
	}
	t.reading, t.readUpTo, t.next = true, t.clock, 0
	return t.from, t.readUpTo, true
}

// A delayPage is the rows that are due, and when the one after them is; 0 if never.
type delayPage struct {
	due  []persistence.Delay
	next int64
}

func (d *core) delaysRead(page delayPage) {
	t := &d.delays
	t.reading = false
	t.expect(page.next)
	for _, row := range page.due {
		d.unhold(row.Position)
		t.from = persistence.Delay{Due: row.Due, Position: row.Position + 1}
	}
	for _, p := range t.late {
		d.unhold(p)
	}
	t.late = nil
}

func (d *core) unhold(p entry.Position) {
	if d.delays.held.CheckedRemove(uint64(p)) && d.picker != nil {
		d.unsorted.add(p)
	}
}
