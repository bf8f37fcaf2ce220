package persistence

import (
	"sync"
	"unsafe"

	"github.com/google/btree"

	"github.com/geminga-mq/geminga/internal/entry"
)

// A cache holds the runs of entries that the node last wrote or read, up to a
// limit in bytes; when full, the oldest go. Subscriptions that keep up are fed
// from it, so dispatchers hold no payloads of their own. A run that exceeds the
// limit is held alone, since a non-persistent topic has no other copy.
//
// Runs that were read from the disk push out written ones only up to half of the
// limit. Otherwise one reader that catches up would send all the others there too.
//
// Invariant: no run in the tree lies within another. So the first that ends at
// or after a position holds it, if any does.
type cache struct {
	mu            sync.Mutex
	runs          *btree.BTreeG[run]
	written, read arrivals
	limit         int64
	lastID, added uint64
}

type arrivals struct {
	runs []arrival // oldest first
	size int64
}

type arrival struct {
	run
	number uint64
}

type run struct {
	reader  uint64
	last    entry.Position
	entries []entry.Entry
}

func (r run) first() entry.Position { return r.entries[0].Position }

func (r run) size() int64 {
	size := 4 * int64(unsafe.Sizeof(r)) // in the tree and the list, each half full
	for i := range r.entries {
		size += int64(unsafe.Sizeof(r.entries[i])) + int64(len(r.entries[i].Data))
	}
	return size
}

func newCache(limit int64) *cache {
	return &cache{limit: limit, runs: btree.NewG(16, func(a, b run) bool {
		return a.reader < b.reader || a.reader == b.reader && a.last < b.last
	})}
}

func (c *cache) newID() uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastID++
	return c.lastID
}

// add takes entries that have just been written.
func (c *cache) add(reader uint64, entries []entry.Entry) { c.addTo(&c.written, reader, entries) }

// addRead takes entries from the disk.
func (c *cache) addRead(reader uint64, entries []entry.Entry) { c.addTo(&c.read, reader, entries) }

func (c *cache) addTo(kind *arrivals, reader uint64, entries []entry.Entry) {
	r := run{reader: reader, last: entries[len(entries)-1].Position, entries: entries}
	size := r.size()
	c.mu.Lock()
	defer c.mu.Unlock()
	if held, ok := c.next(reader, r.last); ok && held.first() <= r.first() {
		return
	}
	c.dropWithin(r)
	for c.size() > 0 && c.size()+size > c.limit {
		c.dropOldest(c.yielding(kind == &c.read && c.read.size+size > c.limit/2))
	}
	c.runs.ReplaceOrInsert(r)
	c.added++
	kind.runs, kind.size = append(kind.runs, arrival{r, c.added}), kind.size+size
}

func (c *cache) size() int64 { return c.written.size + c.read.size }

// yielding returns the kind of run that is to make room in a cache that is not empty.
func (c *cache) yielding(readsHaveTheirShare bool) *arrivals {
	if c.read.size > 0 && (readsHaveTheirShare || c.written.size == 0 || c.read.runs[0].number < c.written.runs[0].number) {
		return &c.read
	}
	return &c.written
}

func (c *cache) dropOldest(kind *arrivals) {
	oldest := kind.runs[0].run
	kind.runs[0] = arrival{}
	kind.runs, kind.size = kind.runs[1:], kind.size-oldest.size()
	// A wider run may have taken its place in the tree.
	if held, ok := c.runs.Get(oldest); ok && held.first() == oldest.first() {
		c.runs.Delete(oldest)
	}
}

// dropWithin takes the runs that r covers out of the tree. They count towards
// the limit until their turn to go.
func (c *cache) dropWithin(r run) {
	for from := r.first(); ; {
		held, ok := c.next(r.reader, from)
		if !ok || held.last > r.last {
			return
		}
		if held.first() >= r.first() {
			c.runs.Delete(held)
		}
		from = held.last + 1
	}
}

func (c *cache) get(reader uint64, from entry.Position) []entry.Entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r, ok := c.next(reader, from); ok && r.first() <= from {
		return r.entries[from-r.first():]
	}
	return nil
}

// next returns the reader's first run that ends at or after p.
func (c *cache) next(reader uint64, p entry.Position) (found run, ok bool) {
	c.runs.AscendGreaterOrEqual(run{reader: reader, last: p}, func(r run) bool {
		found, ok = r, r.reader == reader
		return false
	})
	return found, ok
}
