package persistence

import (
	"sync"
	"unsafe"

	"github.com/google/btree"

	"github.com/geminga-mq/geminga/internal/entry"
)

// A cache holds the runs of entries that the node last wrote or read, up to a
// limit in bytes; when full, the oldest go. Subscriptions that keep up are fed
// from it, so dispatchers hold no payloads of their own.
type cache struct {
	mu          sync.Mutex
	runs        *btree.BTreeG[run]
	arrivals    []run // oldest first
	size, limit int64
	lastID      uint64
}

type run struct {
	reader  uint64
	last    entry.Position
	entries []entry.Entry
}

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

func (c *cache) add(reader uint64, entries []entry.Entry) {
	r := run{reader: reader, last: entries[len(entries)-1].Position, entries: entries}
	size := r.size()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.runs.Has(r) {
		return
	}
	for len(c.arrivals) > 0 && c.size+size > c.limit {
		oldest := c.arrivals[0]
		c.arrivals[0] = run{}
		c.arrivals = c.arrivals[1:]
		c.runs.Delete(oldest)
		c.size -= oldest.size()
	}
	c.runs.ReplaceOrInsert(r)
	c.arrivals = append(c.arrivals, r)
	c.size += size
}

func (c *cache) get(reader uint64, from entry.Position) (entries []entry.Entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.runs.AscendGreaterOrEqual(run{reader: reader, last: from}, func(r run) bool {
		if first := r.entries[0].Position; r.reader == reader && first <= from {
			entries = r.entries[from-first:]
		}
		return false
	})
	return entries
}
