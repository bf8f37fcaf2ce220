package gateway

import "github.com/geminga-mq/geminga/internal/wire"

// A trail follows a producer's sends across its sessions on one connection.
//
// The Go client's requests overtake the sends that it has queued. So a producer that
// was told to reconnect can be attached again amid the sends of its old session. Were
// the later of those stored, deduplication would confirm the dropped ones as repeats.
type trail struct {
	// The last send that came, stored or not.
	sequence int64
	chunk    int32
	// broken is set from a send that may be lost until the client goes back to repeat.
	broken bool
	// doubted says that the producer has been closed once for not going back.
	doubted bool
}

// follow notes s, and reports whether it goes on past a send that may be lost.
// It may be called on nil.
func (t *trail) follow(s *wire.Send) (skips bool) {
	if t == nil {
		return false
	}
	onward := s.Sequence > t.sequence || s.Sequence == t.sequence && s.Chunk.Index > t.chunk
	t.sequence, t.chunk = s.Sequence, s.Chunk.Index
	return t.broken && onward
}

// lose may be called on nil.
func (t *trail) lose() {
	if t != nil {
		t.broken = true
	}
}

// trailOf returns the trail of a new producer, or nil if its client needs none.
func (c *connection) trailOf(id uint64) *trail {
	if t := c.trails[id]; t != nil || !c.speaks(goClient) {
		return t
	}
	return new(trail)
}

// keepTrail is for a producer that is told to reconnect.
func (c *connection) keepTrail(p *producer) {
	if p.trail == nil {
		return
	}
	if len(p.flights) > 0 || p.evicted {
		p.trail.lose()
	}
	if c.trails[p.client.ID] = p.trail; len(c.trails) > maxLinks {
		c.host.Post(c.drain)
	}
}

// resumeTrail follows a send that skips nothing.
func (c *connection) resumeTrail(p *producer) {
	if p.trail != nil {
		p.trail.broken, p.trail.doubted = false, false
		delete(c.trails, p.client.ID)
	}
}

// doubt has a client repeat all that it still waits for. It may only have given up on
// the dropped sends, so its connection is spared once. But a client whose queue is long
// would overtake it at each attempt, and only a new connection has no queue.
func (c *connection) doubt(p *producer) {
	if p.trail.doubted {
		c.drain()
		return
	}
	p.trail.doubted = true
	c.evict(p, nil)
}
