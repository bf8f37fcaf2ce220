package coordinator

import (
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/millis"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/internal/txn"
	"github.com/geminga-mq/geminga/persistence"
	"github.com/geminga-mq/geminga/topics"
)

// An effect is something that the core asks its actor to do.
type effect interface{ isEffect() }

type (
	send kit.Letter
	// enlist asks a topic for a while, and answers with enlisted.
	enlist struct {
		topic   uint64
		request topics.Enlist
		replyTo kit.PID
	}
	// conclude asks a topic until it agrees or is deleted, and answers with concluded.
	conclude struct {
		topic   uint64
		request topics.Conclude
	}
	// step logs how far the end of a transaction has got.
	step struct {
		text string
		txn  txn.ID
	}
	halt struct{}
)

func (send) isEffect()     {}
func (enlist) isEffect()   {}
func (conclude) isEffect() {}
func (step) isEffect()     {}
func (halt) isEffect()     {}

type (
	enlisted struct {
		enlist
		err *fault.Error
	}
	concluded conclude
)

// A write is one atomic change, and what waits for it.
type write struct {
	events []*records.CoordinatorEvent
	due    *time.Time
	then   []func()
}

// core is one coordinator. Its state is ahead of the disk, so all that it says
// waits for the next write. That also keeps a deposed one silent.
type core struct {
	*state
	ref         names.Ref
	index       uint64
	bundle      kit.PID
	idleTimeout time.Duration
	now         time.Time

	next    write
	effects []effect

	// due is no later than the first time that a transaction needs, in Unix
	// milliseconds; 0 if there is none.
	due      int64
	calls    int // to topics, under way
	lastUsed time.Time
	retired  bool
}

func newCore(ref names.Ref, bundle kit.PID, idleTimeout time.Duration, s *state, now time.Time) *core {
	_, index := ref.Name.Parent()
	c := &core{state: s, ref: ref, index: uint64(index), bundle: bundle, idleTimeout: idleTimeout, now: now, lastUsed: now}
	// If the node dies, nothing says what this coordinator has left undone.
	c.next.due = &now
	for _, x := range s.inOrder() {
		if x.decided {
			c.then(func() { c.announce(x) })
		} else {
			c.expect(x.opened.Deadline)
		}
	}
	return c
}

// handle takes a message, and who waits for its answer.
func (c *core) handle(msg any, sender kit.PID, now time.Time) {
	if c.retired {
		c.refuse(msg, sender, fault.New(fault.Unavailable, "transaction coordinator %d is being unloaded; try again", c.index))
		return
	}
	c.now, c.lastUsed = now, now
	c.expire()
	var err *fault.Error
	switch msg := msg.(type) {
	case Begin:
		err = c.begin(msg, sender)
	case Join:
		err = c.join(msg, sender)
	case End:
		err = c.end(msg, sender)
	case Inspect:
		c.answer(sender, c.report(msg.Numbers))
	case enlisted:
		c.enlisted(msg)
	case concluded:
		c.concluded(msg)
	case topics.Housekeeping:
	case topics.Describe:
		c.answer(sender, topics.Stats{})
	case topics.Unload:
		c.answer(sender, kit.Done{})
		c.retire()
	default:
		err = fault.New(fault.NotAllowed, "%s is a transaction coordinator, and no topic; use another name", c.ref.Name)
	}
	if err != nil {
		c.refuse(msg, sender, err)
	}
}

func (c *core) refuse(msg any, sender kit.PID, err *fault.Error) {
	refusal := kit.Letter{To: sender, Message: err}
	switch msg := msg.(type) {
	case topics.Attach:
		refusal = msg.Session.Refuse(err, kit.PID{})
	case topics.Subscribe:
		refusal = msg.Consumer.Session.Refuse(err, kit.PID{})
	}
	c.answer(refusal.To, refusal.Message)
}

// tick does what the passing of time calls for.
func (c *core) tick(now time.Time) {
	if c.now = now; c.retired {
		return
	}
	if c.expire(); c.calls == 0 && len(c.next.then) == 0 && !now.Before(c.lastUsed.Add(c.idleTimeout)) {
		c.retire()
	}
}

// wakeAt returns when tick next has work; zero if never.
func (c *core) wakeAt() time.Time {
	at := c.due
	if c.calls == 0 {
		at = millis.Earlier(at, c.lastUsed.Add(c.idleTimeout).UnixMilli()+1)
	}
	if at == 0 || c.retired {
		return time.Time{}
	}
	return time.UnixMilli(at)
}

// retire leaves it to the bundle to start the coordinator when it is next needed.
func (c *core) retire() {
	c.retired = true
	var until int64
	for _, x := range c.txns {
		if x.decided && !x.complete {
			until = c.now.UnixMilli()
			break
		}
		until = millis.Earlier(until, x.due())
	}
	c.next.due = new(millis.Time(until))
	c.answer(c.bundle, topics.Resting{Incarnation: c.ref.Key.Incarnation, Until: until})
	c.then(func() { c.do(halt{}) })
}

func (c *core) expect(at int64) { c.due = millis.Earlier(c.due, at) }

func (c *core) id(number uint64) txn.ID { return txn.ID{Coordinator: c.index, Number: number} }

func (c *core) do(e effect) { c.effects = append(c.effects, e) }

// record applies an event, and adds it to the next write.
func (c *core) record(event *records.CoordinatorEvent) {
	c.apply(event)
	c.next.events = append(c.next.events, event)
}

// then runs fn once all changes so far are durable.
func (c *core) then(fn func()) { c.next.then = append(c.next.then, fn) }

func (c *core) answer(to kit.PID, msg any) {
	c.then(func() { c.do(send{To: to, Message: msg}) })
}

// seal returns the next write, or nil if there is none. Pass it to landed once it
// is durable.
func (c *core) seal() (*write, persistence.Write) {
	w := c.next
	if len(w.events) == 0 && len(w.then) == 0 && w.due == nil {
		return nil, persistence.Write{}
	}
	c.next = write{}
	stored := persistence.Write{Due: w.due}
	if len(w.events) > 0 {
		stored.Event = records.Encode(&records.CoordinatorEvents{Events: w.events})
	}
	return &w, stored
}

func (c *core) landed(w *write, now time.Time) {
	c.now = now
	if len(w.then) > 0 {
		c.lastUsed = now
	}
	for _, fn := range w.then {
		fn()
	}
}

// takeEffects returns what the actor is to do now, in order.
func (c *core) takeEffects() []effect {
	effects := c.effects
	c.effects = nil
	return effects
}
