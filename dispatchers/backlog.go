package dispatchers

import (
	"slices"
	"sort"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/geminga-mq/geminga/cursors"
	"github.com/geminga-mq/geminga/internal/entry"
)

// Unacked asks for the Place of the unacked entry that has After others before it.
type Unacked struct{ After int64 }

// A Place is an entry's id, or else the topic's end.
type Place struct {
	ID    entry.ID
	Found bool
	// While these two stay the same, the first unacked entry only moves forward.
	Subscription, Seeks uint64
}

// Discard acks every entry before an id, and is answered with kit.Done once that
// is durable. Consumers stay, and keep what they have been sent. It can be repeated.
// It spares what waits behind an open transaction, and what has a pending ack.
type Discard struct {
	Before entry.ID
	// SpareFrom, unless it is 0, leaves out delayed entries that are due at that time
	// or later, in Unix milliseconds.
	SpareFrom int64
	// AsOf, if it was Found, has the Discard do nothing once the subscription has
	// been reset or made again since: what lies before it may then be unread.
	AsOf Place
}

// nthUnacked returns the position of the unacked entry that has after others
// before it, or else end.
func nthUnacked(p *cursors.Progress, after int64, end entry.Position) entry.Position {
	floor := min(p.Floor(), end)
	return floor + entry.Position(sort.Search(int(end-floor), func(i int) bool { return p.Backlog(floor+entry.Position(i)+1) > after }))
}

func (d *core) unacked(after int64) Place {
	end := d.extent.Stable()
	p := nthUnacked(d.progress.Progress, after, end)
	return Place{ID: d.extent.Ledgers.Whole().At(p), Found: p < end, Subscription: d.sub.ID, Seeks: d.progress.Docket().Seeks}
}

// outdated reports whether the first unacked entry may have moved back since p was found.
func (d *core) outdated(p Place) bool {
	return p.Found && (p.Subscription != d.sub.ID || p.Seeks != d.progress.Docket().Seeks)
}

// discard acks the entries before end that are not spared.
func (d *core) discard(end entry.Position, spared *roaring64.Bitmap) {
	run := end
	if !spared.IsEmpty() {
		run = min(end, entry.Position(spared.Minimum()))
	}
	var sent []entry.Position
	for p := range d.pending.entries {
		if p < run {
			sent = append(sent, p)
		}
	}
	slices.Sort(sent)
	for _, p := range sent {
		d.ack(p, nil)
	}
	d.ackBefore(run)
	d.delays.held.RemoveRange(0, uint64(run))
	// A TTL comes by again and again while one entry is spared, so skip what is acked.
	rest := roaring64.New()
	rest.AddRange(uint64(run), uint64(end))
	rest.AndNot(spared)
	d.progress.DropAcked(rest)
	for it := rest.Iterator(); it.HasNext(); {
		d.ack(entry.Position(it.Next()), nil)
	}
}
