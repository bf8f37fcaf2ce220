package actors

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// A lazyDeadline is context.WithDeadline, put off until someone asks whether it
// has ended. Most quick handlers never do, and the timer would cost more than they.
type lazyDeadline struct {
	parent   context.Context
	deadline time.Time

	mu       sync.Mutex
	armed    atomic.Pointer[armedDeadline] // set under mu
	canceled bool
}

type armedDeadline struct {
	context.Context
	cancel context.CancelFunc
}

func (c *lazyDeadline) arm() context.Context {
	if armed := c.armed.Load(); armed != nil {
		return armed
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.armed.Load() == nil {
		armed := new(armedDeadline)
		if c.canceled {
			armed.Context, armed.cancel = context.WithCancel(c.parent)
			armed.cancel()
		} else {
			armed.Context, armed.cancel = context.WithDeadline(c.parent, c.deadline)
		}
		c.armed.Store(armed)
	}
	return c.armed.Load()
}

func (c *lazyDeadline) cancel() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.canceled = true
	if armed := c.armed.Load(); armed != nil {
		armed.cancel()
	}
}

func (c *lazyDeadline) Deadline() (time.Time, bool) {
	if earlier, ok := c.parent.Deadline(); ok && earlier.Before(c.deadline) {
		return earlier, true
	}
	return c.deadline, true
}

func (c *lazyDeadline) Done() <-chan struct{} { return c.arm().Done() }

func (c *lazyDeadline) Err() error { return c.arm().Err() }

// Value lets package context find the armed context, so that one derived from
// this needs no goroutine, and context.Cause tells the truth.
func (c *lazyDeadline) Value(key any) any {
	if armed := c.armed.Load(); armed != nil {
		return armed.Value(key)
	}
	return c.parent.Value(key)
}
