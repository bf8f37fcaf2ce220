package topics

import (
	"slices"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/cursors"
	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/session"
)

// A fakePair is a dispatcher that admits everyone, and its cursor.
type fakePair struct {
	sub       *subscription
	inbox     []any
	crashed   bool
	consumers []session.Session
	end       entry.Position
	seeks     cursors.Seeks

	floor    entry.Position
	records  []fakeRecord // not yet durable
	reported *cursors.Advanced
}

// A fakeRecord is a cursor's write, and what its dispatcher says after it.
type fakeRecord struct {
	cursors.Advanced
	left   []session.Session
	seeker kit.PID
}

type (
	// dispatcherCrashed is the supervisor's notice, in the topic's mailbox.
	dispatcherCrashed uint64
	// sought is a dispatcher's answer to a seek.
	sought struct{ seeker kit.PID }
)

func (r *rig) startPair(sub *subscription) {
	r.pairs[sub.id] = &fakePair{sub: sub, floor: r.disk.floor(sub.id, sub.start)}
	r.startDispatcher(r.pairs[sub.id])
}

func (r *rig) startDispatcher(p *fakePair) {
	cfg := r.core.dispatcherConfig(p.sub, kit.PID{})
	p.crashed, p.end, p.seeks = false, cfg.Extent.Ledgers.End, cfg.Seeks
	p.write(nil, kit.PID{})
	r.core.dispatcherUp(p.sub.id)
}

// crashDispatcher leaves the cursor the records that it has been sent.
func (r *rig) crashDispatcher(p *fakePair) {
	p.crashed, p.inbox, p.consumers = true, nil, nil
	for i, record := range p.records {
		p.records[i] = fakeRecord{Advanced: record.Advanced}
	}
	r.mailbox = append(r.mailbox, dispatcherCrashed(p.sub.id))
}

// stopPair lets the cursor's last writes land unheard.
func (r *rig) stopPair(id uint64) {
	if p := r.pairs[id]; p != nil && p.sub.durable {
		r.disk.floors[id] = p.floor
	}
	delete(r.pairs, id)
}

func (p *fakePair) write(left []session.Session, seeker kit.PID) {
	p.records = append(p.records, fakeRecord{cursors.Advanced{Subscription: p.sub.id, Seeks: p.seeks, Floor: p.floor}, left, seeker})
}

func (p *fakePair) ackBefore(floor entry.Position) {
	p.floor = floor
	p.write(nil, kit.PID{})
}

// dispatch takes one message, if there is any.
func (p *fakePair) dispatch() bool {
	if len(p.inbox) == 0 {
		return false
	}
	switch msg := p.inbox[0].(type) {
	case dispatchers.Extent:
		p.end = msg.Ledgers.End
	case dispatchers.Join:
		p.consumers = append(p.consumers, msg.Consumer.Session)
	case dispatchers.Leave:
		p.consumers = slices.DeleteFunc(p.consumers, func(s session.Session) bool { return s == msg.Session })
		p.write([]session.Session{msg.Session}, kit.PID{})
	case dispatchers.Dismiss:
		p.write(p.consumers, kit.PID{})
		p.consumers = nil
	case dispatchers.Seek:
		p.floor, p.seeks = msg.To, msg.Seeks
		p.write(p.consumers, msg.ReplyTo)
		p.consumers = nil
	}
	p.inbox = p.inbox[1:]
	return true
}

// record makes p's oldest record durable, if there is any.
func (r *rig) record(p *fakePair) bool {
	if len(p.records) == 0 {
		return false
	}
	record := p.records[0]
	p.records = p.records[1:]
	if p.sub.durable {
		r.disk.floors[p.sub.id] = record.Floor
	}
	if p.reported == nil || *p.reported != record.Advanced {
		p.reported = &record.Advanced
		r.mailbox = append(r.mailbox, record.Advanced)
	}
	for _, s := range record.left {
		r.mailbox = append(r.mailbox, dispatchers.Left{Subscription: p.sub.id, Session: s})
	}
	if !record.seeker.IsZero() {
		r.mailbox = append(r.mailbox, sought{record.seeker})
	}
	return true
}

// deliver hands the topic the oldest message of its pairs.
func (r *rig) deliver() {
	msg := r.mailbox[0]
	r.mailbox = r.mailbox[1:]
	switch msg := msg.(type) {
	case dispatcherCrashed:
		r.core.dispatcherDown(uint64(msg), r.now)
		r.flush()
	case sought:
		r.observe(msg)
	case dispatchers.Left:
		// The dispatcher's own Ended counts unless the topic has spoken for it.
		if r.core.clients[msg.Session.Conn][msg.Session.ID] != nil {
			r.observe(send(msg.Session.End()))
		}
		r.core.handle(msg, kit.PID{}, r.now)
	default:
		r.core.handle(msg, kit.PID{}, r.now)
	}
}
