package dispatchers

import (
	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/cursors"
	"github.com/geminga-mq/geminga/internal/entry"
)

// The outbox holds the core's effects until the actor takes them.
type outbox struct {
	letters []kit.Letter // to go at once
	fed     []*consumer  // those with a batch of deliveries

	cursor kit.PID
	next   commit
	// unrecorded commits are with the cursor. The credits of the connections
	// that wait for them bound their number.
	unrecorded []commit
	serial     uint64
	mustRecord bool // even if nothing has changed
}

// A commit is a change of progress and what must wait until it is durable.
type commit struct {
	record  cursors.Record
	letters []kit.Letter
	nacked  []entry.Position
}

func (o *outbox) send(letters ...kit.Letter) {
	o.closeBatches()
	o.letters = append(o.letters, letters...)
}

// confirm sends letters once every change so far is durable.
func (o *outbox) confirm(letters ...kit.Letter) { o.next.letters = append(o.next.letters, letters...) }

func (o *outbox) deliver(c *consumer, delivery Delivery, cost int64) {
	if len(c.batch.Deliveries) == 0 {
		c.batch.Session, c.batch.Epoch = c.Session.ID, c.Epoch
		c.batch.Deliveries = make([]Delivery, 0, c.lastBatch)
		o.fed = append(o.fed, c)
	}
	c.batch.Deliveries = append(c.batch.Deliveries, delivery)
	c.batch.Bytes += cost
}

func (o *outbox) closeBatches() {
	for _, c := range o.fed {
		o.letters = append(o.letters, kit.Letter{To: c.Session.Conn, Message: c.batch})
		c.batch, c.lastBatch = Deliver{}, len(c.batch.Deliveries)
	}
	o.fed = nil
}

// effects returns the letters that are to go now.
func (d *core) effects() []kit.Letter {
	d.shed()
	d.passGaps()
	d.announceEnd()
	o := &d.outbox
	change, changed := d.progress.Take()
	switch last := len(o.unrecorded) - 1; {
	case changed || o.mustRecord:
		o.serial++
		o.next.record = cursors.Record{ReplyTo: d.self, Serial: o.serial, Seeks: d.seeks, Change: change}
		o.unrecorded = append(o.unrecorded, o.next)
		o.send(kit.Letter{To: o.cursor, Message: o.next.record})
	case last >= 0:
		o.unrecorded[last].letters = append(o.unrecorded[last].letters, o.next.letters...)
	default:
		o.send(o.next.letters...)
	}
	o.closeBatches()
	letters := o.letters
	o.letters, o.next, o.mustRecord = nil, commit{}, false
	return letters
}

func (d *core) recorded(serial uint64) {
	o := &d.outbox
	for len(o.unrecorded) > 0 && o.unrecorded[0].record.Serial <= serial {
		done := o.unrecorded[0]
		o.unrecorded[0] = commit{}
		o.unrecorded = o.unrecorded[1:]
		o.send(done.letters...)
		for _, p := range done.nacked {
			// It may have been acked since, or sent to another consumer and nacked again.
			if d.pending.entries[p].nackedIn == done.record.Serial {
				d.requeue(p)
			}
		}
	}
}

// cursorAt repeats to a new cursor what the old one may have lost, so that
// consumers do not notice its crash.
func (d *core) cursorAt(cursor kit.PID) {
	o := &d.outbox
	o.cursor = cursor
	for _, c := range o.unrecorded {
		o.send(kit.Letter{To: cursor, Message: c.record})
	}
}

func (d *core) announceEnd() {
	if !d.extent.Terminated || d.progress.Floor() < d.extent.Ledgers.End {
		return
	}
	for _, c := range d.consumers {
		if !c.toldOfEnd {
			c.toldOfEnd = true
			d.outbox.confirm(kit.Letter{To: c.Session.Conn, Message: ReachedEnd{Session: c.Session.ID}})
		}
	}
}
