package dispatchers

import (
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/fault"
)

// feedback ignores a consumer that has been ended. Its acks could undo a seek.
func (d *core) feedback(msg Feedback, now time.Time) {
	c, ok := d.sessions[msg.Session]
	if !ok {
		return
	}
	if msg.Permits > 0 {
		c.permits += msg.Permits
		c.lastFlow = now
	}
	if len(msg.Acks) == 0 {
		return
	}
	acked := Acked{Session: msg.Session.ID}
	for i, ack := range msg.Acks {
		if err := d.acknowledge(ack); err != nil {
			acked.Refused = append(acked.Refused, Refusal{Index: i, Err: err})
		}
	}
	c.acked.Add(now, int64(len(msg.Acks)), 0)
	d.outbox.confirm(kit.Letter{To: msg.Session.Conn, Message: acked})
}

func (d *core) acknowledge(ack Ack) *fault.Error {
	if d.volatile() && ack.Txn == nil {
		return nil
	}
	if ack.Cumulative && d.mode.Type.Concurrent() {
		return fault.New(fault.NotAllowed,
			"cumulative ack on %s subscription %q: ack each message, or subscribe as Exclusive or Failover", d.mode.Type, d.sub.Name)
	}
	p, stored := d.resolve(ack.ID)
	// Acking ahead would hide entries that are not yet written.
	if !stored && d.extent.Ledgers.Beyond(ack.ID) {
		return fault.New(fault.NotAllowed, "ack %s on %s: the topic ends before that id", ack.ID, d.sub.Topic)
	}
	ack.Left = d.view.acked(p, ack.Left)
	if ack.Txn != nil {
		return d.hold(ack, p, stored)
	}
	if ack.Cumulative {
		if spared := d.chunkings.reachingPast(p); spared == nil {
			d.ackBefore(p)
		} else if d.discard(p, spared); spared.Contains(uint64(p)) {
			// Amid a batch, the Go client acks the entry before it.
			return nil
		}
	}
	if stored {
		d.ack(p, ack.Left)
	}
	return nil
}

func (d *core) ack(p entry.Position, left entry.AckSet) {
	if d.progress.Acked(p) {
		return
	}
	d.progress.Ack(p, left)
	if d.progress.Left(p) != nil {
		d.shrink(p, int32(d.progress.Free(p).Count()))
		return
	}
	if d.untrack(p) {
		return
	}
	// Clients also ack what they got before they reconnected.
	d.unsorted.remove(p)
	d.delays.held.Remove(uint64(p))
	for _, c := range d.consumers {
		c.waiting.remove(p)
	}
}

// ackBefore serves only types that have nothing pending or delayed.
func (d *core) ackBefore(p entry.Position) {
	d.progress.AckBefore(p)
	d.unsorted.edit().RemoveRange(0, uint64(p))
	for _, c := range d.consumers {
		c.waiting.edit().RemoveRange(0, uint64(p))
	}
}

func (d *core) redeliver(msg Redeliver, now time.Time) {
	c, ok := d.sessions[msg.Session]
	if !ok {
		return
	}
	if msg.Epoch != nil && (c.Epoch == nil || *msg.Epoch > *c.Epoch) {
		c.Epoch = msg.Epoch
	}
	if !d.mode.Type.Concurrent() {
		// Resending only some entries would break the order that these types promise.
		if !c.standby {
			d.blame(c, msg.IDs)
			d.rewind()
		}
		return
	}
	positions := make([]entry.Position, 0, len(msg.IDs))
	for _, id := range msg.IDs {
		if p, stored := d.extent.Ledgers.Resolve(id); stored {
			positions = append(positions, p)
		}
	}
	if len(msg.IDs) == 0 {
		positions = d.pending.heldBy(c)
	}
	for _, p := range d.pending.withEarlierChunks(positions) {
		// Clients name a batch once for each of its messages.
		if s := d.pending.entries[p]; s.to == c && s.nackedIn == 0 {
			d.nack(p)
			c.redelivered.Add(now, int64(s.messages), 0)
			d.redelivered.Add(now, int64(s.messages), 0)
		}
	}
}

// nack has a sent entry wait again, once its new redelivery count is durable.
func (d *core) nack(p entry.Position) {
	s := d.pending.entries[p]
	s.nackedIn = d.outbox.serial + 1
	d.pending.entries[p] = s
	d.progress.Redeliver(p)
	d.outbox.next.nacked = append(d.outbox.next.nacked, p)
}
