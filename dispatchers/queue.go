package dispatchers

import (
	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/geminga-mq/geminga/internal/entry"
)

// A queue is a set of positions that is read lowest first. At two bytes a
// position or less it needs no limit: a backlog of any size can wait in it.
type queue struct {
	set roaring64.Bitmap
	// The dispatcher asks every queue for its head before each entry.
	head      entry.Position
	headKnown bool
}

func (q *queue) first() (entry.Position, bool) {
	if !q.headKnown {
		if q.set.IsEmpty() {
			return 0, false
		}
		q.head, q.headKnown = entry.Position(q.set.Minimum()), true
	}
	return q.head, true
}

func (q *queue) add(p entry.Position) {
	q.set.Add(uint64(p))
	q.head = min(q.head, p)
}

func (q *queue) addRange(from, end entry.Position) {
	if from < end {
		q.set.AddRange(uint64(from), uint64(end))
		q.head = min(q.head, from)
	}
}

func (q *queue) remove(p entry.Position) {
	if head, ok := q.first(); ok && p >= head {
		q.set.Remove(uint64(p))
		q.headKnown = p != head
	}
}

// edit lends the set for a change in bulk.
func (q *queue) edit() *roaring64.Bitmap {
	q.headKnown = false
	return &q.set
}
