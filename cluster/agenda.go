package cluster

import (
	"time"

	"github.com/google/btree"
)

// An agenda says when each resting topic of a bundle is due, so that
// housekeeping costs what is due and not what exists.
type agenda struct {
	byTime  *btree.BTreeG[appointment]
	byTopic map[uint64]int64
}

type appointment struct {
	at          int64 // Unix milliseconds
	incarnation uint64
}

func newAgenda() agenda {
	return agenda{
		byTopic: map[uint64]int64{},
		byTime: btree.NewG(16, func(a, b appointment) bool {
			return a.at < b.at || a.at == b.at && a.incarnation < b.incarnation
		}),
	}
}

func (g agenda) put(incarnation uint64, at time.Time) {
	g.remove(incarnation)
	g.byTopic[incarnation] = at.UnixMilli()
	g.byTime.ReplaceOrInsert(appointment{at.UnixMilli(), incarnation})
}

func (g agenda) remove(incarnation uint64) {
	g.byTime.Delete(appointment{g.byTopic[incarnation], incarnation})
	delete(g.byTopic, incarnation)
}

func (g agenda) next() (time.Time, bool) {
	first, ok := g.byTime.Min()
	return time.UnixMilli(first.at), ok
}

// take removes and returns up to limit topics that are due, the earliest first.
func (g agenda) take(now time.Time, limit int) []uint64 {
	var due []uint64
	for first, ok := g.byTime.Min(); ok && first.at <= now.UnixMilli() && len(due) < limit; first, ok = g.byTime.Min() {
		g.remove(first.incarnation)
		due = append(due, first.incarnation)
	}
	return due
}
