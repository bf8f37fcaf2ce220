package archive

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/geminga-mq/geminga/persistence"
)

const (
	// maxFetches is how many objects a node fetches at once. More wait. They take
	// none of the journal's turns at the disk, which are left to live traffic.
	maxFetches = 4
	// maxCached is the most objects in the cache, however small they are.
	maxCached = 512
)

// A cache holds the objects that were last read, up to a limit in bytes, and fetches
// ahead of a reader that goes on. All who want an object share one fetch of it.
type cache struct {
	limit int64
	fetch func(context.Context, persistence.Segment) ([]byte, error)
	turns *semaphore.Weighted

	alive   context.Context
	stop    context.CancelFunc
	fetches sync.WaitGroup

	mu    sync.Mutex
	slots []*slot // the next to go first
}

type slot struct {
	segment persistence.Segment
	read    bool // a reader has asked for it
	// object and err are set before done is closed.
	object []byte
	err    error
	done   chan struct{}
}

func newCache(limit int64, fetch func(context.Context, persistence.Segment) ([]byte, error)) *cache {
	c := &cache{limit: limit, fetch: fetch, turns: semaphore.NewWeighted(maxFetches)}
	c.alive, c.stop = context.WithCancel(context.Background())
	return c
}

func (c *cache) close() {
	c.mu.Lock()
	c.stop()
	c.mu.Unlock()
	c.fetches.Wait()
}

func (c *cache) get(ctx context.Context, s persistence.Segment, ahead []persistence.Segment) ([]byte, error) {
	wanted := c.want(s, ahead)
	if wanted == nil {
		return nil, c.alive.Err()
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-wanted.done:
		return wanted.object, wanted.err
	}
}

// want returns nil once the cache is closed.
func (c *cache) want(s persistence.Segment, ahead []persistence.Segment) *slot {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.alive.Err() != nil {
		return nil
	}
	// A reader that has left an object behind will not be back, and is worth reading ahead of.
	behind := c.take(func(held persistence.Segment) bool { return held.Topic == s.Topic && held.Last+1 == s.First })
	if behind != nil {
		c.slots = slices.Insert(c.slots, 0, behind)
	}
	wanted := c.take(func(held persistence.Segment) bool { return held == s })
	goesOn := wanted != nil || behind != nil
	if wanted == nil {
		wanted = c.begin(s)
	}
	wanted.read, c.slots = true, append(c.slots, wanted)
	for _, next := range ahead {
		// Half is left for what is being read, or many readers would evict each other's.
		if !goesOn || c.size(func(held *slot) bool { return !held.read })+next.Size > c.limit/2 {
			break
		}
		if !slices.ContainsFunc(c.slots, func(held *slot) bool { return held.segment == next }) {
			c.slots = append(c.slots, c.begin(next))
		}
	}
	for size := c.size(func(*slot) bool { return true }); len(c.slots) > 1 && (size > c.limit || len(c.slots) > maxCached); {
		size -= c.slots[0].segment.Size
		c.slots = slices.Delete(c.slots, 0, 1)
	}
	return wanted
}

// take removes and returns the first slot that matches, or nil.
func (c *cache) take(match func(persistence.Segment) bool) *slot {
	i := slices.IndexFunc(c.slots, func(held *slot) bool { return match(held.segment) })
	if i < 0 {
		return nil
	}
	found := c.slots[i]
	c.slots = slices.Delete(c.slots, i, i+1)
	return found
}

func (c *cache) size(counts func(*slot) bool) (size int64) {
	for _, held := range c.slots {
		if counts(held) {
			size += held.segment.Size
		}
	}
	return size
}

// begin starts a fetch. It outlives the reader that asked, since others may join it.
func (c *cache) begin(s persistence.Segment) *slot {
	started := &slot{segment: s, done: make(chan struct{})}
	c.fetches.Go(func() {
		defer close(started.done)
		if started.err = c.turns.Acquire(c.alive, 1); started.err == nil {
			started.object, started.err = c.fetch(c.alive, s)
			c.turns.Release(1)
		}
		if started.err != nil {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.slots = slices.DeleteFunc(c.slots, func(held *slot) bool { return held == started })
		}
	})
	return started
}
