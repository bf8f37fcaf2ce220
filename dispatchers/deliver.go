package dispatchers

import (
	"fmt"
	"slices"
	"time"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/names"
)

// deliveryOverhead is the credit that an entry costs besides its data.
const deliveryOverhead = 128

// want returns the entry that the core must see before it can send more.
func (d *core) want(now time.Time) (entry.Position, bool) {
	d.endTrials(now)
	p, from := d.head(now)
	return p, from != nil
}

// head returns the lowest position that a ready consumer might take, and its
// queue, or nil. Always taking the lowest is what keeps order: when an entry's
// consumer is ready, nothing earlier waits for it, and nothing earlier has a key
// that is still unknown.
func (d *core) head(now time.Time) (lowest entry.Position, from *queue) {
	if d.throttled || d.resumeAt.After(now) || d.progress.Docket().Verdict != nil {
		return 0, nil
	}
	anyReady := false
	for _, c := range d.consumers {
		if !c.ready() {
			continue
		}
		anyReady = true
		if p, ok := c.waiting.first(); ok && (from == nil || p < lowest) {
			lowest, from = p, &c.waiting
		}
	}
	if p, ok := d.unsorted.first(); ok && anyReady && p < min(d.extent.Stable(), d.sendable) && (from == nil || p < lowest) {
		return p, &d.unsorted
	}
	return lowest, from
}

// offer places as many of the consecutive entries as the core wants.
func (d *core) offer(entries []entry.Entry, now time.Time) {
	for len(entries) > 0 {
		p, from := d.head(now)
		if from == nil || d.inView(p) || p < entries[0].Position || p > entries[len(entries)-1].Position {
			return
		}
		if d.pace(now) {
			return
		}
		e := &entries[p-entries[0].Position]
		if e.Position != p { // To go on would skip one entry, and send another that may be aborted.
			panic(fmt.Errorf("entry %d was read in place of %d", e.Position, p))
		}
		from.remove(p)
		d.place(e, now)
	}
}

// pace reports whether delivery has to pause for its rate limit.
func (d *core) pace(now time.Time) bool {
	pause := d.Throttle.Pause(now)
	if pause > 0 {
		d.resumeAt = now.Add(pause)
	}
	return pause > 0
}

// place sends an entry, or else puts it where it waits.
func (d *core) place(e *entry.Entry, now time.Time) {
	if d.withhold(e.Position) {
		return
	}
	// A non-persistent topic has no index that would release a delayed entry.
	if d.mode.Type.Concurrent() && !d.volatile() && d.delays.hold(e, now) || d.condemn(e) {
		return
	}
	// A pin outranks a slot's move: the old owner cannot ack, and so free the
	// slot, until it has the last chunk.
	c := d.pending.pinned(e.Chunk)
	if c == nil {
		c = d.picker.pick(slot(e.KeyHash))
	}
	switch {
	case d.volatile() && (c == nil || !c.hungry()):
		d.progress.Ack(e.Position, nil)
	case c == nil && d.mode.Type == KeyShared:
		d.keys.unowned.Add(uint64(e.Position))
	case c == nil:
		// Outside an Exclusive consumer's ranges. A durable subscription keeps it
		// for the next consumer; a reader must not hold its ledger for ever.
		if !d.sub.Durable {
			d.progress.Ack(e.Position, nil)
		}
	case d.keys.heldByOther(slot(e.KeyHash), c):
		d.keys.block(slot(e.KeyHash), e.Position)
	case !c.ready() || !d.isolate(e, c, now):
		if d.mode.Type == Shared && e.Chunk.Index == 0 && e.Chunk.More() {
			// Only a chunk that is sent pins the rest, which must not pass it meanwhile.
			d.unsorted.add(e.Position)
		} else {
			c.waiting.add(e.Position)
		}
	default:
		d.send(e, d.progress.Free(e.Position), c, now)
	}
}

func (d *core) send(e *entry.Entry, left entry.AckSet, c *consumer, now time.Time) {
	delivery := Delivery{ID: d.ledgersAt(e.Position).ID(e.Position), Left: left, Data: e.Data}
	messages := e.Messages
	if delivery.Left != nil {
		messages = min(messages, int32(delivery.Left.Count()))
	}
	switch {
	case d.volatile():
		d.progress.Ack(e.Position, nil)
	case d.mode.Type.Concurrent():
		delivery.Redeliveries = d.progress.Redeliveries(e.Position)
		d.track(e, c, messages)
	case d.sub.Durable && !names.OwnSubscription(d.sub.Name): // Those pass each chunk on by itself.
		d.chunkings.note(e, d.progress.Floor())
	}
	size := int64(len(e.Data))
	d.Throttle.Charge(now, int64(messages), size)
	c.permits -= int64(messages)
	c.inFlight += size + deliveryOverhead
	c.out.Add(now, int64(messages), size)
	d.out.Add(now, int64(messages), size)
	d.sentEnd = max(d.sentEnd, e.Position+1)
	d.outbox.deliver(c, delivery, size+deliveryOverhead)
}

// lose gives up on a non-persistent entry that has left the cache.
func (d *core) lose(p entry.Position) { d.ack(p, nil) }

// shed drops a non-persistent topic's backlog unless someone has permits for it.
func (d *core) shed() {
	if d.volatile() && !slices.ContainsFunc(d.consumers, (*consumer).hungry) {
		d.ackBefore(d.extent.Ledgers.End)
	}
}

func (d *core) drained(msg Drained) {
	if c, ok := d.sessions[msg.Session]; ok {
		c.inFlight -= msg.Bytes
		c.Window = msg.Window
	}
}
