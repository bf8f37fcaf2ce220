package gateway

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/geminga-mq/geminga/internal/sleep"
)

// maxConnectionCredit is how many bytes of unconfirmed frames and unwritten
// replies stop a connection's reading.
const maxConnectionCredit = 8 << 20

// credit is one connection's account. Any goroutine may use it.
type credit struct {
	node *semaphore.Weighted

	mu      sync.Mutex
	frames  int64 // taken from the node
	replies int64 // only the connection's, or a client that reads nothing would stop all
	held    int64 // only the connection's: frames that wait for a publish rate
	waiting bool
	closed  bool
	freed   chan struct{}
}

func newCredit(node *semaphore.Weighted) *credit {
	return &credit{node: node, freed: make(chan struct{}, 1)}
}

// take waits for credit for frames that have been read. Taking it before they
// have would let a client that stops in mid-frame keep it.
func (c *credit) take(ctx context.Context, n int64) error {
	if err := c.awaitOwn(ctx); err != nil {
		return err
	}
	if err := c.node.Acquire(ctx, n); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.waiting = false; c.closed {
		c.node.Release(n)
		return context.Canceled
	}
	c.frames += n
	return nil
}

// awaitOwn begins a wait, and returns once the connection is under its own limit.
func (c *credit) awaitOwn(ctx context.Context) error {
	for c.beginWait() {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-c.freed:
		}
	}
	return nil
}

func (c *credit) endWait() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waiting = false
}

// beginWait reports whether the connection is over its own limit.
func (c *credit) beginWait() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waiting = true
	return c.frames+c.replies+c.held >= maxConnectionCredit
}

// starved reports whether the node, and not the client, keeps the socket unread.
func (c *credit) starved() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.waiting && c.replies < maxConnectionCredit
}

// backedUp reports whether the client is far behind with reading its replies.
func (c *credit) backedUp() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.replies >= maxConnectionCredit
}

// give returns the credit of frames that need no more memory.
func (c *credit) give(n int64) { c.adjust(-n, 0, 0) }

// hold gives the node its credit for frames that the connection still has, until unhold.
func (c *credit) hold(n int64) { c.adjust(-n, 0, n) }

func (c *credit) unhold(n int64) { c.adjust(0, 0, -n) }

// owe adds to the bytes of unwritten replies.
func (c *credit) owe(n int64) { c.adjust(0, n, 0) }

func (c *credit) adjust(frames, replies, held int64) {
	if frames == 0 && replies == 0 && held == 0 {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return
	}
	c.frames, c.replies, c.held = c.frames+frames, c.replies+replies, c.held+held
	if frames < 0 {
		c.node.Release(-frames)
	}
	if c.waiting {
		sleep.Wake(c.freed)
	}
}

func (c *credit) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.node.Release(c.frames)
	c.frames, c.closed = 0, true
}
