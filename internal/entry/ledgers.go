package entry

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sort"
)

// An ID is the name that clients know an entry by.
type ID struct{ Ledger, Entry int64 }

var (
	// Earliest is before every entry. It also stands for "no entry".
	Earliest = ID{-1, -1}
	// Latest is after every entry.
	Latest = ID{math.MaxInt64, math.MaxInt64}
)

func (id ID) String() string { return fmt.Sprintf("%d:%d", id.Ledger, id.Entry) }

// Compare orders the ids of one topic.
func (id ID) Compare(other ID) int {
	return cmp.Or(cmp.Compare(id.Ledger, other.Ledger), cmp.Compare(id.Entry, other.Entry))
}

// A Start says where a ledger begins. It ends where the next one begins.
type Start struct {
	Ledger int64
	First  Position
}

// Ledgers translates between one topic's positions and ids.
//
// Invariant: Starts ascend in both fields, and no ledger is empty. Elements are
// never overwritten, so a copy stays valid while the topic appends and trims.
type Ledgers struct {
	Starts []Start
	// End is the position after the last entry.
	End Position
	// Trimmed is the last entry that is no longer stored; zero if there is none.
	Trimmed ID
	// Past are the trimmed ledgers that a compacted view has entries of.
	Past []Start
}

// Whole returns the ledgers as a reader of the compacted view sees them. Each of
// the Past ones reaches up to the next, so not all its positions have an entry.
func (l Ledgers) Whole() Ledgers {
	if len(l.Past) == 0 {
		return l
	}
	return Ledgers{Starts: slices.Concat(l.Past, l.Starts), End: l.End}
}

// Oldest is First of the Whole.
func (l Ledgers) Oldest() Position {
	if len(l.Past) > 0 {
		return l.Past[0].First
	}
	return l.First()
}

// First returns the position of the oldest stored entry, or End.
func (l Ledgers) First() Position {
	if len(l.Starts) == 0 {
		return l.End
	}
	return l.Starts[0].First
}

// EndOf returns the position after the last entry of the i-th ledger.
func (l Ledgers) EndOf(i int) Position {
	if i+1 < len(l.Starts) {
		return l.Starts[i+1].First
	}
	return l.End
}

// ID names the entry at p, which is stored or in the compacted view. One that has
// left the view too may have no other name than Earliest.
func (l Ledgers) ID(p Position) ID {
	starts := l.Starts
	if p < l.First() {
		starts = l.Past
	}
	i := sort.Search(len(starts), func(i int) bool { return starts[i].First > p }) - 1
	if i < 0 {
		return Earliest
	}
	return ID{starts[i].Ledger, int64(p - starts[i].First)}
}

// Resolve returns the position of the first stored entry at or after id, or End
// if there is none, and whether that entry is id itself.
func (l Ledgers) Resolve(id ID) (p Position, exact bool) {
	i := sort.Search(len(l.Starts), func(i int) bool { return l.Starts[i].Ledger >= id.Ledger })
	if i == len(l.Starts) {
		return l.End, false
	}
	first, end := l.Starts[i].First, l.EndOf(i)
	switch {
	case l.Starts[i].Ledger > id.Ledger || id.Entry < 0:
		return first, false
	case id.Entry >= int64(end-first):
		return end, false
	}
	return first + Position(id.Entry), true
}

// Before names the place just before p: Pulsar's mark-delete position when p is
// the first unacked entry. Entry -1 is the place before a topic's first entry.
func (l Ledgers) Before(p Position) ID {
	switch {
	case min(p, l.End) > l.First():
		return l.ID(min(p, l.End) - 1)
	case l.First() > 0:
		return l.Trimmed
	case len(l.Starts) > 0:
		return ID{l.Starts[0].Ledger, -1}
	}
	return ID{0, -1}
}

// At names the place p, where there need be no entry yet. Resolve maps the
// result back to p, whichever ledger that entry joins.
func (l Ledgers) At(p Position) ID {
	if p >= l.First() && p < l.End {
		return l.ID(p)
	}
	id := l.Before(p)
	id.Entry++
	return id
}

// Beyond reports whether id is after every entry that the topic has ever held.
func (l Ledgers) Beyond(id ID) bool {
	last := l.Before(l.End)
	return id.Ledger > last.Ledger || id.Ledger == last.Ledger && id.Entry > last.Entry
}
