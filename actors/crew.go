package actors

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"
)

type wake struct{}

const (
	// A handler this quick keeps up with the client by itself, and more workers
	// would only contend for the lock.
	quickAttempt = 2 * time.Microsecond
	longStreak   = 64
	// reliefPause is how long other keys wait if the next attempt is slow after all.
	reliefPause = time.Millisecond
)

// isSpare reports whether attempts are quick, and another worker has settled one
// since this did. It needs the lock.
func (c *consumption) isSpare(worker *actor.PID) bool {
	if c.streak >= longStreak && c.latest != nil && c.latest != worker {
		return true
	}
	c.latest = worker
	return false
}

func (c *consumption) relieve() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.relief, c.streak = nil, min(c.streak, longStreak-1)
	c.wakeWorker()
}

// wakeWorker needs the lock.
func (c *consumption) wakeWorker() {
	if c.waking || c.draining || c.lanes.waiting() == 0 {
		return
	}
	if c.streak >= longStreak && len(c.idle) < len(c.workers) {
		if c.relief == nil {
			c.relief = time.AfterFunc(reliefPause, c.relieve)
		}
		return
	}
	if len(c.idle) == 0 {
		if len(c.workers) == c.concurrency {
			return
		}
		worker := c.actors.Root.Spawn(actor.PropsFromFunc(c.work))
		c.workers, c.idle = append(c.workers, worker), append(c.idle, worker)
	}
	worker := c.idle[len(c.idle)-1]
	c.idle, c.waking = c.idle[:len(c.idle)-1], true
	c.busy.Add(1)
	c.actors.Root.Send(worker, wake{})
}

// work is a worker's Receive. Once woken, it runs jobs until none is ready.
func (c *consumption) work(ctx actor.Context) {
	if _, ok := ctx.Message().(wake); !ok {
		return
	}
	defer c.busy.Done()
	c.mu.Lock()
	c.waking = false
	for !c.draining {
		l := c.lanes.take()
		if l == nil {
			break
		}
		c.wakeWorker()
		j := l.first
		c.mu.Unlock()
		pause, quick := c.perform(j)
		c.mu.Lock()
		if c.streak++; !quick {
			c.streak = 0
		}
		c.settle(l, pause)
		if c.isSpare(ctx.Self()) {
			break
		}
	}
	if c.idle = append(c.idle, ctx.Self()); c.latest == ctx.Self() {
		c.latest = nil
	}
	c.wakeWorker()
	c.mu.Unlock()
}
