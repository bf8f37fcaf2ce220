package dispatchers

import (
	"cmp"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/cursors"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/txn"
)

// maxPendingAcks is the most entries of a subscription that transactions can hold.
const maxPendingAcks = 500_000

// Enlist comes from the topic, and lets a transaction ack.
type Enlist struct{ Txn txn.ID }

// Conclude comes from the topic, and ends a transaction's pending acks. It is
// answered with Concluded once that is durable, and may be repeated.
type Conclude struct {
	Txn    txn.ID
	Commit bool
}

// Concluded answers Conclude.
type Concluded struct {
	Subscription uint64
	Txn          txn.ID
}

// An OpenTxn is a transaction that has entries on a topic, and no outcome there yet.
type OpenTxn struct {
	Txn   txn.ID
	First entry.Position
}

// Stable returns the end of what may be read: the first entry of the oldest open
// transaction, or else the topic's end. It never goes back.
func (e Extent) Stable() entry.Position {
	if e.Open.Txn == (txn.ID{}) {
		return e.Ledgers.End
	}
	return e.Open.First
}

// IsAborted reports whether the entry at p must never be passed on.
func (e Extent) IsAborted(p entry.Position) bool {
	return e.Aborted != nil && e.Aborted.Contains(uint64(p))
}

type transactions struct {
	enlisted map[txn.ID]bool
	// withheld entries were due to be sent while pending acks held all their
	// messages. They are in no queue.
	withheld roaring64.Bitmap
}

// skipAborted acks the aborted entries that are not in known, which may be nil.
func (d *core) skipAborted(known *roaring64.Bitmap) {
	if d.extent.Aborted == nil || d.extent.Aborted == known {
		return
	}
	fresh := d.extent.Aborted.Clone()
	if known != nil {
		fresh.AndNot(known)
	}
	d.progress.DropAcked(fresh)
	for it := fresh.Iterator(); it.HasNext(); {
		d.ack(entry.Position(it.Next()), nil)
	}
}

func (d *core) enlist(id txn.ID) {
	if d.txns.enlisted == nil {
		d.txns.enlisted = map[txn.ID]bool{}
	}
	d.txns.enlisted[id] = true
}

// hold takes an ack in a transaction. stored says that p is the entry that it names.
func (d *core) hold(ack Ack, p entry.Position, stored bool) *fault.Error {
	refuse := func(kind fault.Kind, why string, args ...any) *fault.Error {
		return fault.New(kind, "ack %s for %q of %s in transaction %s: "+why, append([]any{ack.ID, d.sub.Name, d.sub.Topic, *ack.Txn}, args...)...)
	}
	pending := cursors.PendingAck{Txn: *ack.Txn, Position: p, Left: ack.Left, Cumulative: ack.Cumulative}
	switch verdict := d.progress.Docket().Verdict; {
	case !d.txns.enlisted[pending.Txn]:
		return refuse(fault.TxnNotFound, "it has ended, or the subscription was not added to it; use a new transaction")
	case !stored || d.progress.Conflicts(pending) || verdict != nil && verdict.Position == p:
		return refuse(fault.TxnConflict, "the message is acked already, or an ack of it is pending; abort the transaction")
	case d.progress.PendingEntries() >= maxPendingAcks:
		return refuse(fault.NotAllowed, "the subscription has the limit of %d pending acks; end transactions sooner", maxPendingAcks)
	}
	d.progress.Hold(pending)
	// The entry keeps its key with its consumer, but must not stop that one at its
	// unacked limit before it can commit.
	d.shrink(p, int32(d.progress.Free(p).Count()))
	return nil
}

// withhold reports whether pending acks keep an entry from being sent.
func (d *core) withhold(p entry.Position) bool {
	// Later entries wait too. After an abort this one would come behind them, and a
	// cumulative ack of those would pass over it unseen.
	if !d.mode.Type.Concurrent() && d.progress.Covered(p) {
		d.unsorted.add(p)
		for _, c := range d.consumers {
			c.stalled = true
		}
		return true
	}
	free := d.progress.Free(p)
	if free == nil || free.Count() > 0 {
		return false
	}
	d.txns.withheld.Add(uint64(p))
	return true
}

func (d *core) conclude(msg Conclude) {
	delete(d.txns.enlisted, msg.Txn)
	for _, ack := range d.progress.Release(msg.Txn) {
		switch {
		case msg.Commit && ack.Cumulative:
			spared := cmp.Or(d.chunkings.reachingPast(ack.Position), roaring64.New())
			if d.discard(ack.Position, spared); !spared.Contains(uint64(ack.Position)) {
				d.ack(ack.Position, ack.Left)
			}
		case msg.Commit:
			d.ack(ack.Position, ack.Left)
		case ack.Cumulative:
			d.sendAgainThrough(ack.Position)
		default:
			d.sendAgain(ack.Position)
		}
	}
	d.progress.DropAcked(&d.txns.withheld)
	for _, c := range d.consumers {
		c.stalled = false
	}
	d.outbox.confirm(kit.Letter{To: d.sub.TopicActor, Message: Concluded{Subscription: d.sub.ID, Txn: msg.Txn}})
}

// sendAgainThrough does not wait for the client to ask: after a time-out it would
// not, and its next cumulative ack would pass over these entries.
func (d *core) sendAgainThrough(last entry.Position) {
	// Those chunks were not part of the ack. Sent again, they would tear their message.
	spared := d.chunkings.reachingPast(last)
	for p := d.progress.Floor(); p <= last; p++ {
		if spared == nil || !spared.Contains(uint64(p)) {
			d.sendAgain(p)
		}
	}
}

// sendAgain follows the abort of an ack, which counts as a nack.
func (d *core) sendAgain(p entry.Position) {
	switch s, sent := d.pending.entries[p]; {
	case d.picker == nil || d.progress.Acked(p):
	case d.txns.withheld.CheckedRemove(uint64(p)):
		d.unsorted.add(p)
	case !d.mode.Type.Concurrent():
		for _, c := range d.consumers {
			c.waiting.remove(p)
		}
		if d.judging() {
			d.progress.Redeliver(p)
		}
		d.unsorted.add(p)
	case sent && s.nackedIn == 0:
		d.nack(p)
	}
}
