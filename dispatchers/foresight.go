package dispatchers

import (
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/geminga-mq/geminga/persistence"
)

const (
	// foreseeAfter is how many entries must have been held one by one, and how many
	// more must wait, before the index is asked for the rest.
	foreseeAfter = 4096
	// foresightLead, in milliseconds, leaves out rows that may fall due while they are read.
	foresightLead = 10_000
	// foresightPages is how many reads of the index are applied at once.
	foresightPages = 25
)

// foresight holds entries back by their rows in the index of delays, without reading
// them. Otherwise a dispatcher that starts behind a million delayed entries reads all
// their data before it delivers what is due. It only saves work: the entries that it
// misses are held as they are read. It runs at most once in a dispatcher's life.
type foresight struct {
	met   int // entries that were held as they were read
	begun bool
}

// A forecast is the positions of some rows, none of which is due before from.
type forecast struct {
	positions *roaring64.Bitmap
	from      int64
	// next is where further rows are, if there are any.
	next *persistence.Delay
}

// startForesight returns the row to begin at, if it is time. Answer with core.foreseen.
func (d *core) startForesight() (from persistence.Delay, ok bool) {
	f := &d.delays.foresight
	if f.begun || f.met < foreseeAfter || d.unsorted.set.GetCardinality() < foreseeAfter {
		return persistence.Delay{}, false
	}
	f.begun = true
	return persistence.Delay{Due: d.delays.clock + foresightLead}, true
}

func (d *core) foreseen(f forecast, now time.Time) {
	t := &d.delays
	if t.tick(now); f.from <= t.clock || !d.mode.Type.Concurrent() {
		return
	}
	f.positions.And(&d.unsorted.set)
	f.positions.RemoveRange(uint64(d.extent.Stable()), uint64(d.extent.Ledgers.End))
	if !f.positions.IsEmpty() {
		t.await(f.from)
		t.held.Or(f.positions)
		d.unsorted.edit().AndNot(f.positions)
	}
}
