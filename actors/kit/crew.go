package kit

import "sync"

const (
	// maxIdleHands is how many goroutines wait for work. More than that end.
	maxIdleHands = 32
	// throughput is how many messages an actor takes before it yields, as in Proto.Actor.
	throughput = 300
)

// A crew runs mailboxes on goroutines that it uses again. Proto.Actor would start
// one each time a mailbox stops being empty, whose stack then has to grow: at low
// rates that costs more than the messages do. Nothing waits for a free goroutine.
type crew struct {
	mu        sync.Mutex
	idle      []chan func() // the last to have worked, whose stack is warm, is at the end
	dismissed bool
}

// Throughput implements actor.Dispatcher.
func (*crew) Throughput() int { return throughput }

// Schedule implements actor.Dispatcher.
func (c *crew) Schedule(run func()) {
	c.mu.Lock()
	last := len(c.idle) - 1
	if last < 0 {
		c.mu.Unlock()
		go c.work(run)
		return
	}
	hand := c.idle[last]
	c.idle = c.idle[:last]
	c.mu.Unlock()
	hand <- run
}

func (c *crew) work(run func()) {
	for hand := make(chan func(), 1); run != nil; run = <-hand {
		if run(); !c.rest(hand) {
			return
		}
	}
}

// rest reports whether hand has joined the idle.
func (c *crew) rest(hand chan func()) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.dismissed || len(c.idle) == maxIdleHands {
		return false
	}
	c.idle = append(c.idle, hand)
	return true
}

// dismiss ends the idle goroutines, and the others as they finish. Later work still runs.
func (c *crew) dismiss() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, hand := range c.idle {
		close(hand)
	}
	c.idle, c.dismissed = nil, true
}
