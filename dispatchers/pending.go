package dispatchers

import (
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/geminga-mq/geminga/internal/entry"
)

// pending is what Shared and Key_Shared consumers have been sent and have not
// acked. The unacked limits bound it. The other types need no such record, since
// they only ever start again from the floor.
type pending struct {
	entries  map[entry.Position]sent
	messages int64
	// pins name the last chunk sent of each unfinished message, whose next chunk
	// must go to the same consumer. A pin goes with its entry.
	pins map[uint64]entry.Position
}

type sent struct {
	to       *consumer
	messages int32 // how many count as unacked
	slot     slot
	nackedIn uint64 // if not 0, the serial of the commit that is to requeue it
	chunked  uint64 // the message that it is a chunk of
	// previous is how far back that message's previous chunk lies; 0 if none is pending.
	previous entry.Position
}

// heldBy returns c's positions in order.
func (p *pending) heldBy(c *consumer) []entry.Position {
	var held []entry.Position
	for pos, s := range p.entries {
		if s.to == c {
			held = append(held, pos)
		}
	}
	slices.Sort(held)
	return held
}

// withEarlierChunks adds to positions the earlier chunks of the messages that end there.
// The C++ client nacks a message by its last chunk, and drops that if it comes alone.
func (p *pending) withEarlierChunks(positions []entry.Position) []entry.Position {
	ends := map[entry.Position]bool{}
	for _, pos := range positions {
		s := p.entries[pos]
		if s.messages == 0 || s.previous == 0 || ends[pos] {
			continue
		}
		for ends[pos] = true; s.previous > 0; s = p.entries[pos] {
			pos -= s.previous
			positions = append(positions, pos)
		}
	}
	return positions
}

// pinned returns the consumer that must get the chunk, if any.
func (p *pending) pinned(chunk entry.Chunk) *consumer {
	if chunk.Index > 0 {
		if pos, ok := p.pins[chunk.Message]; ok {
			return p.entries[pos].to
		}
	}
	return nil
}

// ordered reports whether a slot stays with one consumer at a time.
func (d *core) ordered() bool { return d.mode.Type == KeyShared && !d.mode.OutOfOrder }

func (d *core) track(e *entry.Entry, c *consumer, messages int32) {
	p := &d.pending
	if p.entries == nil {
		p.entries, p.pins = map[entry.Position]sent{}, map[uint64]entry.Position{}
	}
	var previous entry.Position
	if pin, ok := p.pins[e.Chunk.Message]; ok && e.Chunk.Index > 0 && pin < e.Position {
		previous = e.Position - pin
	}
	if e.Chunk.More() {
		// A client acks nothing before the last chunk, so counting the others
		// could stop a consumer for good at its unacked limit.
		messages = 0
		p.pins[e.Chunk.Message] = e.Position
	} else if e.Chunk.Count > 0 {
		delete(p.pins, e.Chunk.Message)
	}
	p.entries[e.Position] = sent{to: c, messages: messages, slot: slot(e.KeyHash), chunked: e.Chunk.Message, previous: previous}
	d.count(c, int64(messages))
	if d.ordered() {
		d.keys.hold(slot(e.KeyHash), c)
	}
}

// untrack reports whether the entry was pending.
func (d *core) untrack(pos entry.Position) bool {
	p := &d.pending
	s, ok := p.entries[pos]
	if !ok {
		return false
	}
	delete(p.entries, pos)
	d.count(s.to, -int64(s.messages))
	if pin, ok := p.pins[s.chunked]; ok && pin == pos {
		delete(p.pins, s.chunked)
		d.resort(s.to) // later chunks may wait there
	}
	if d.ordered() {
		d.unpark(d.keys.release(s.slot))
	}
	return true
}

// shrink notes that only left messages of a pending batch are still unacked.
func (d *core) shrink(pos entry.Position, left int32) {
	if s, ok := d.pending.entries[pos]; ok && left < s.messages {
		d.count(s.to, int64(left-s.messages))
		s.messages = left
		d.pending.entries[pos] = s
	}
}

func (d *core) count(c *consumer, messages int64) {
	c.unacked += messages
	d.pending.messages += messages
	if limit := d.MaxUnackedPerSubscription; limit > 0 {
		d.throttled = d.pending.messages >= limit || d.throttled && d.pending.messages > limit/2
	}
}

func (d *core) requeue(pos entry.Position) {
	if d.untrack(pos) {
		d.unsorted.add(pos)
	}
}

// unpark has entries that were set aside, which may be nil, looked at again.
func (d *core) unpark(parked *roaring64.Bitmap) {
	if parked != nil && !parked.IsEmpty() {
		d.progress.DropAcked(parked)
		d.unsorted.edit().Or(parked)
	}
}
