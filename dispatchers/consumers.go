package dispatchers

import (
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/meter"
	"github.com/geminga-mq/geminga/internal/session"
)

const (
	// MaxConsumers is the most consumers that one subscription can have.
	MaxConsumers = 10_000
	// takeoverPause lets the acks of a Failover consumer that is displaced, and
	// still connected, arrive before its successor gets the same entries.
	takeoverPause = time.Second
)

type consumer struct {
	Consumer
	permits    int64 // in messages; an entry goes out whole, so it can be negative
	inFlight   int64 // bytes sent and not yet Drained
	unacked    int64
	maxUnacked int64
	standby    bool // a Failover consumer that is not fed
	stalled    bool // it is next to get an entry that a pending cumulative ack covers
	toldOfEnd  bool
	// waiting holds entries that only this consumer may have, and cannot take yet.
	waiting queue
	batch   Deliver
	// lastBatch is how many deliveries the last had, and so the room made for the next.
	lastBatch int
	trial     trial

	out, acked, redelivered meter.Meter
	lastFlow                time.Time
}

func (c *consumer) blocked() bool { return c.maxUnacked > 0 && c.unacked >= c.maxUnacked }

func (c *consumer) hungry() bool { return c.permits > 0 && !c.standby }

func (c *consumer) ready() bool {
	return c.hungry() && c.inFlight < c.Window && !c.blocked() && !c.stalled && c.trial.until.IsZero()
}

func (d *core) join(msg Join, now time.Time) {
	spec := msg.Consumer
	c := &consumer{Consumer: spec, standby: spec.Mode.Type == Failover}
	if spec.Mode.Type.Concurrent() {
		c.maxUnacked = d.MaxUnackedPerConsumer
	}
	picker := d.picker
	if picker == nil {
		picker = d.newPicker(spec.Mode)
	}
	rival, err := d.admit(c, picker)
	if err != nil {
		var holder kit.PID
		if rival != nil {
			holder = rival.Session.Conn
		}
		err = fault.New(err.Kind, "subscribe %q to %s: %s", d.sub.Name, d.sub.Topic, err.Text)
		d.outbox.send(d.left(spec.Session), spec.Session.Refuse(err, holder))
		return
	}
	picker.add(c)
	d.consumers = append(d.consumers, c)
	d.sessions[spec.Session] = c
	if d.picker == nil {
		d.picker, d.mode = picker, spec.Mode
		d.beginViewing(msg.View)
		d.rewind()
	}
	d.outbox.send(kit.Letter{To: spec.Session.Conn, Message: Joined{Session: spec.Session.ID, Dispatcher: d.self}})
	d.rebalance(c, now)
}

// admit returns why c cannot join, and the consumer in its way if there is one.
func (d *core) admit(c *consumer, picker picker) (*consumer, *fault.Error) {
	if len(d.consumers) > 0 {
		rival := d.consumers[0]
		switch {
		case d.mode.Type == Exclusive:
			return rival, fault.New(fault.ConsumerBusy,
				"consumer %q holds it exclusively; close that consumer or use another subscription name", rival.Client.Name)
		case d.mode.Type != c.Mode.Type:
			return rival, fault.New(fault.ConsumerBusy,
				"its consumers are %s, not %s; close them first, or use their type", d.mode.Type, c.Mode.Type)
		case d.mode.Compacted != c.Mode.Compacted:
			return rival, fault.New(fault.ConsumerBusy, "its consumers must all read compacted, or none; close them first, or do as they do")
		case d.mode != c.Mode:
			return rival, fault.New(fault.ConsumerBusy,
				"its consumers have another Key_Shared policy; close them first, or use their policy")
		case len(d.consumers) >= MaxConsumers:
			return nil, fault.New(fault.ConsumerBusy, "it has the limit of %d consumers; close some", MaxConsumers)
		}
	}
	if s, ok := picker.(*sticky); ok {
		return s.check(c.Ranges)
	}
	return nil, nil
}

// leave also answers for a consumer that is gone already, or never joined.
func (d *core) leave(s session.Session, now time.Time) {
	d.outbox.confirm(d.left(s), s.End())
	c, ok := d.sessions[s]
	if !ok {
		return
	}
	d.suspect(c)
	delete(d.sessions, s)
	d.consumers = without(d.consumers, c)
	if len(d.consumers) == 0 {
		d.vacate()
		return
	}
	d.picker.remove(c)
	d.resort(c)
	for _, p := range d.pending.heldBy(c) {
		d.requeue(p)
	}
	d.rebalance(nil, now)
}

func (d *core) dismiss() {
	for _, c := range d.consumers {
		d.outbox.confirm(d.left(c.Session), c.Session.End())
	}
	d.vacate()
}

// vacate forgets all that concerns consumers. The next to join starts afresh.
func (d *core) vacate() {
	d.passGaps()
	clear(d.sessions)
	d.view = nil
	d.consumers, d.picker, d.resumeAt = nil, nil, time.Time{}
	d.unsorted, d.pending, d.keys, d.throttled = queue{}, pending{}, keys{}, false
	d.sentEnd = 0
}

func (d *core) left(s session.Session) kit.Letter {
	return kit.Letter{To: d.sub.TopicActor, Message: Left{Subscription: d.sub.ID, Session: s}}
}

// rebalance follows a change of consumers. joiner is nil if one left.
func (d *core) rebalance(joiner *consumer, now time.Time) {
	switch d.mode.Type {
	case Failover:
		d.elect(joiner, now)
	case KeyShared:
		// Slots have moved, and a queue does not remember its entries' keys.
		for _, c := range d.consumers {
			d.resort(c)
		}
		d.unpark(d.keys.drain())
	}
}

// resort has c's waiting entries looked at again.
func (d *core) resort(c *consumer) {
	if _, ok := c.waiting.first(); ok {
		d.unsorted.edit().Or(&c.waiting.set)
		c.waiting = queue{}
	}
}

// elect feeds the Failover consumer that the picker names.
func (d *core) elect(joiner *consumer, now time.Time) {
	active := d.picker.pick(0)
	if !active.standby {
		if joiner != nil {
			d.tellRole(joiner)
		}
		return
	}
	d.resumeAt = time.Time{}
	for _, c := range d.consumers {
		if !c.standby {
			d.resumeAt = now.Add(takeoverPause)
		}
		c.standby = c != active
		d.tellRole(c)
	}
	d.rewind()
}

func (d *core) tellRole(c *consumer) {
	d.outbox.send(kit.Letter{To: c.Session.Conn, Message: ActiveChanged{Session: c.Session.ID, Active: !c.standby}})
}
