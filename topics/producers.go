package topics

import (
	"cmp"
	"slices"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/meter"
	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/internal/session"
)

// MaxProducers is the most producers that a topic can have, waiting ones included.
const MaxProducers = 10_000

type producer struct {
	Attach
	in meter.Meter
}

// Invariant: an exclusive producer is the only one attached, and none waits
// unless one is attached.
type producers struct {
	attached  []*producer // in the order of attaching
	waiting   []*producer
	bySession map[session.Session]*producer // the attached
	byName    map[string]*producer
}

func newProducers() producers {
	return producers{bySession: map[session.Session]*producer{}, byName: map[string]*producer{}}
}

// exclusive returns the producer that has the topic to itself, or nil.
func (ps *producers) exclusive() *producer {
	if len(ps.attached) == 1 && ps.attached[0].Access != Shared {
		return ps.attached[0]
	}
	return nil
}

func (t *core) attach(msg Attach) {
	if msg.Origin != nil {
		t.attachFeed(msg)
		return
	}
	p, ps := &producer{Attach: msg}, &t.producers
	if rival, err := t.admit(p); err != nil {
		t.refuse(p, err, rival)
		return
	}
	t.enrol(p.Session, nil)
	switch {
	case p.Access == ExclusiveWithFencing:
		t.dismissProducers(fault.New(fault.ProducerFenced, "producer %q has fenced the topic", p.Client.Name))
	case t.returning(p):
		t.dismissProducer(ps.attached[0])
	case p.Access == WaitForExclusive && len(ps.attached) > 0:
		ps.waiting = append(ps.waiting, p)
		t.answer(p.Session.Conn, Queued{p.Session.ID})
		return
	}
	t.grant(p)
}

// admit returns why p cannot attach or wait, and who is in its way if anyone is.
func (t *core) admit(p *producer) (*producer, *fault.Error) {
	ps := &t.producers
	if err := t.use(); err != nil {
		return nil, err
	}
	switch holder := ps.exclusive(); {
	case t.terminated:
		return nil, errTerminated
	case len(ps.attached)+len(ps.waiting) >= MaxProducers:
		return nil, fault.New(fault.ProducerBusy, "it has the limit of %d producers; close some", MaxProducers)
	case t.outdated(p):
		return nil, errOutdated
	case p.Access == Shared && holder != nil:
		return holder, fault.New(fault.ProducerBusy, "producer %q holds it exclusively; close that producer", holder.Client.Name)
	case p.Access == Shared && len(ps.waiting) > 0:
		return ps.waiting[0], fault.New(fault.ProducerBusy, "producer %q waits to hold it exclusively; close that producer", ps.waiting[0].Client.Name)
	case p.Access == Shared && ps.byName[p.Client.Name] != nil:
		return ps.byName[p.Client.Name], fault.New(fault.ProducerBusy, "a producer of that name is already connected; close it or use another name")
	case p.Access == Exclusive && len(ps.attached) > 0 && !t.returning(p):
		return ps.attached[0], fault.New(fault.ProducerFenced,
			"producer %q is connected; close it, or wait for exclusive access", ps.attached[0].Client.Name)
	}
	if err := cmp.Or(t.limitProducer(p), t.errNoQuorum()); err != nil {
		return nil, err
	}
	if name := p.InitialSubscription; name != "" && t.persistent() && t.subscriptions.byName[name] == nil {
		return nil, t.autoCreate(NewSubscription{Name: name, Durable: true, Start: entry.Earliest})
	}
	return nil, nil
}

var (
	errTerminated = fault.New(fault.Terminated, "the topic is terminated; send to another")
	errOutdated   = fault.New(fault.ProducerFenced, "another exclusive producer has held the topic since; create a new producer")
)

func (t *core) outdated(p *producer) bool {
	return p.Access != Shared && p.Epoch != nil && t.epoch != nil && uint64(*p.Epoch) < *t.epoch
}

// returning reports whether p is the exclusive producer itself, come back before
// its old connection was found dead. A refusal would be final for its client.
func (t *core) returning(p *producer) bool {
	holder := t.producers.exclusive()
	return holder != nil && p.Access != Shared && p.Epoch != nil && p.Client.Name == holder.Client.Name
}

func (t *core) grant(p *producer) {
	ps := &t.producers
	ps.attached = append(ps.attached, p)
	ps.bySession[p.Session], ps.byName[p.Client.Name] = p, p
	t.forgetMarksIfOff()
	attached := Attached{Session: p.Session.ID, LastSequence: t.lastSequence(p), Deduplicated: t.Deduplication}
	if p.Access != Shared {
		attached.Epoch = new(t.epochFor(p))
	}
	t.answer(p.Session.Conn, attached)
}

func (t *core) epochFor(p *producer) Epoch {
	var epoch uint64
	switch {
	case p.Epoch != nil:
		epoch = uint64(*p.Epoch)
	case t.epoch != nil:
		epoch = *t.epoch + 1
	}
	if t.epoch == nil || epoch > *t.epoch {
		t.record(&records.TopicEvent{Event: &records.TopicEvent_EpochRaised{EpochRaised: epoch}})
	}
	return Epoch(epoch)
}

func (t *core) refuse(p *producer, err *fault.Error, rival *producer) {
	var holder kit.PID
	if rival != nil {
		holder = rival.Session.Conn
	}
	t.confirm(p.Session.Refuse(fault.New(err.Kind, "attach producer %q to %s: %s", p.Client.Name, t.ref.Name, err.Text), holder))
}

// detach also answers for a producer that is gone already.
func (t *core) detach(s session.Session) {
	ps := &t.producers
	if p := ps.bySession[s]; p != nil {
		t.dismissProducer(p)
	} else if f := t.feedOf(s); f != nil {
		t.endFeed(f)
	} else {
		if i := slices.IndexFunc(ps.waiting, func(p *producer) bool { return p.Session == s }); i >= 0 {
			ps.waiting = slices.Delete(ps.waiting, i, i+1)
			t.strike(s)
		}
		t.confirm(s.End())
	}
	for len(ps.attached) == 0 && len(ps.waiting) > 0 {
		p := ps.waiting[0]
		ps.waiting = slices.Delete(ps.waiting, 0, 1)
		if t.outdated(p) {
			t.strike(p.Session)
			t.refuse(p, errOutdated, nil)
		} else {
			t.grant(p)
		}
	}
}

func (t *core) dismissProducer(p *producer) {
	ps := &t.producers
	ps.attached = slices.DeleteFunc(ps.attached, func(other *producer) bool { return other == p })
	delete(ps.bySession, p.Session)
	delete(ps.byName, p.Client.Name)
	t.endProducer(p)
}

func (t *core) endProducer(p *producer) {
	t.dropHeld(p.Session)
	t.renewMark(p)
	t.strike(p.Session)
	t.sayEnded(p.Session)
}

// dismissProducers ends the attached ones, and refuses those that wait.
func (t *core) dismissProducers(reason *fault.Error) {
	for _, p := range t.producers.attached {
		t.endProducer(p)
	}
	for _, p := range t.producers.waiting {
		t.strike(p.Session)
		t.refuse(p, reason, nil)
	}
	t.producers = newProducers()
	t.endFeeds()
}
