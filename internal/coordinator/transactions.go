package coordinator

import (
	"cmp"
	"slices"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/auth"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/millis"
	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/topics"
)

const (
	// answerAfter is how long an End waits for topics. It is less than a request's
	// patience, so that a client never takes a stored commit for a failure.
	answerAfter = 10 * time.Second
	// keepUnheard is how long a commit is remembered for a client that a crash has
	// left without its answer.
	keepUnheard = 5 * time.Minute
)

// progress is what a transaction has besides its stored state. A new life of the
// coordinator starts it afresh, and tells every topic again.
type progress struct {
	// enlisting counts the Enlists under way by topic. The outcome waits for them,
	// or it could overtake one.
	enlisting map[uint64]int
	// announced says that the outcome is durable, and untold who does not have it yet.
	announced bool
	untold    map[uint64]bool
	complete  bool

	waiting  []kit.PID // for the answer to an End
	answerAt int64
	heard    bool // an End has had its answer
	forgetAt int64
}

// due returns when the transaction needs its coordinator, or 0.
func (x *transaction) due() int64 {
	if !x.decided {
		return x.opened.Deadline
	}
	return millis.Earlier(x.answerAt, x.forgetAt)
}

func (x *transaction) status() Status {
	switch {
	case !x.decided:
		return Open
	case !x.commit:
		return Aborting
	case x.complete:
		return Committed
	}
	return Committing
}

func (c *core) begin(msg Begin, sender kit.PID) *fault.Error {
	timeout := cmp.Or(msg.Timeout, defaultTimeout)
	switch {
	case timeout < 0 || timeout > MaxTimeout:
		return fault.New(fault.Invalid, "a transaction's time-out can be at most %v", MaxTimeout)
	case len(c.txns) >= maxOpen:
		return fault.New(fault.Overloaded, "coordinator %d has the limit of %d unfinished transactions; end some", c.index, maxOpen)
	}
	o := &records.TxnOpened{At: c.now.UnixMilli(), Deadline: c.now.Add(timeout).UnixMilli(), Role: msg.Role}
	c.record(opened(c.last+1, o))
	c.expect(o.Deadline)
	c.answer(sender, c.id(c.last))
	return nil
}

func (c *core) find(number uint64, caller auth.Caller) (*transaction, *fault.Error) {
	switch x := c.txns[number]; {
	case x == nil:
		return nil, fault.New(fault.TxnNotFound, "transaction %s has ended or timed out, or was never begun; use a new one", c.id(number))
	case !caller.Superuser && caller.Role != x.opened.Role:
		return nil, fault.New(fault.Forbidden, "role %q is not authorized: another role began transaction %s", caller.Role, c.id(number))
	default:
		return x, nil
	}
}

func (c *core) errDecided(x *transaction) *fault.Error {
	return fault.New(fault.TxnEnded, "transaction %s is already %s; use a new one", c.id(x.number), x.status())
}

func (c *core) join(msg Join, sender kit.PID) *fault.Error {
	x, err := c.find(msg.Number, msg.Caller)
	switch {
	case err != nil:
		return err
	case x.decided:
		return c.errDecided(x)
	case slices.Contains(x.participants, msg.Participant):
	case len(x.participants) >= maxParticipants:
		return fault.New(fault.NotAllowed, "transaction %s has the limit of %d topics and subscriptions; use smaller ones", c.id(x.number), maxParticipants)
	case c.participants >= maxAllParticipants:
		return fault.New(fault.Overloaded, "the transactions of coordinator %d have the limit of %d topics and subscriptions; end some", c.index, maxAllParticipants)
	default:
		c.record(joined(x.number, msg.Participant))
	}
	if x.enlisting == nil {
		x.enlisting = map[uint64]int{}
	}
	p := msg.Participant
	x.enlisting[p.Incarnation]++
	c.calls++
	request := topics.Enlist{Txn: c.id(x.number), Deadline: x.opened.Deadline, Subscription: p.Subscription}
	c.then(func() { c.do(enlist{p.Incarnation, request, sender}) })
	return nil
}

func (c *core) enlisted(msg enlisted) {
	x := c.txns[msg.request.Txn.Number]
	c.calls--
	if x.enlisting[msg.topic]--; x.enlisting[msg.topic] == 0 && x.announced {
		c.tell(x, msg.topic)
	}
	switch {
	case msg.err != nil:
		c.do(send{To: msg.replyTo, Message: msg.err})
	case x.decided:
		c.answer(msg.replyTo, c.errDecided(x))
	default:
		c.do(send{To: msg.replyTo, Message: kit.Done{}})
	}
}

func (c *core) end(msg End, sender kit.PID) *fault.Error {
	x, err := c.find(msg.Number, msg.Caller)
	switch {
	case err != nil:
		return err
	case !x.decided:
		c.decide(x, msg.Commit)
	case x.commit != msg.Commit:
		return c.errDecided(x)
	case x.complete:
		c.answer(sender, kit.Done{})
		c.record(forgotten(x.number))
		return nil
	}
	x.waiting = append(x.waiting, sender)
	x.answerAt = millis.Earlier(x.answerAt, c.now.Add(answerAfter).UnixMilli())
	c.expect(x.answerAt)
	return nil
}

func (c *core) decide(x *transaction, commit bool) {
	c.do(step{"transaction decided", c.id(x.number)})
	c.record(decided(x.number, commit))
	c.then(func() { c.announce(x) })
}

// announce follows the write that has made the outcome durable.
func (c *core) announce(x *transaction) {
	if c.retired {
		return
	}
	c.do(step{"outcome stored", c.id(x.number)})
	x.announced, x.untold = true, map[uint64]bool{}
	for _, p := range x.participants {
		if !x.untold[p.Incarnation] && x.enlisting[p.Incarnation] == 0 {
			c.tell(x, p.Incarnation)
		}
		x.untold[p.Incarnation] = true
	}
	c.completeIfTold(x)
}

func (c *core) tell(x *transaction, topic uint64) {
	c.calls++
	c.do(conclude{topic, topics.Conclude{Txn: c.id(x.number), Commit: x.commit}})
}

func (c *core) concluded(msg concluded) {
	x := c.txns[msg.request.Txn.Number]
	c.calls--
	delete(x.untold, msg.topic)
	c.do(step{"outcome reached a topic", msg.request.Txn})
	c.completeIfTold(x)
}

func (c *core) completeIfTold(x *transaction) {
	if len(x.untold) > 0 {
		return
	}
	c.do(step{"transaction complete", c.id(x.number)})
	x.complete, x.heard = true, x.heard || len(x.waiting) > 0
	for _, to := range x.waiting {
		c.do(send{To: to, Message: kit.Done{}})
	}
	if x.waiting, x.answerAt = nil, 0; x.heard || !x.commit {
		c.record(forgotten(x.number))
		return
	}
	// A coordinator that rests and wakes comes here again, and must not put it off.
	x.forgetAt = x.opened.Deadline + keepUnheard.Milliseconds()
	c.expect(x.forgetAt)
}

// expire looks at every transaction, but only when the first of them may be due.
func (c *core) expire() {
	now := c.now.UnixMilli()
	if c.due == 0 || c.due > now {
		return
	}
	c.due = 0
	for _, x := range c.inOrder() {
		switch due := x.due(); {
		case due == 0 || due > now:
			c.expect(due)
		case !x.decided:
			c.decide(x, false)
		case x.complete:
			c.record(forgotten(x.number))
		default:
			for _, to := range x.waiting {
				c.answer(to, kit.Done{})
			}
			x.waiting, x.answerAt, x.heard = nil, 0, true
		}
	}
}

func (c *core) report(numbers []uint64) Report {
	var list []*transaction
	if len(numbers) == 0 {
		list = c.inOrder()
	}
	for _, number := range slices.Compact(slices.Sorted(slices.Values(numbers))) {
		if x := c.txns[number]; x != nil {
			list = append(list, x)
		}
	}
	r := Report{Last: c.last}
	for _, x := range list {
		r.Transactions = append(r.Transactions, Transaction{
			ID: c.id(x.number), Status: x.status(), Role: x.opened.Role,
			Opened: x.opened.At, Deadline: x.opened.Deadline, Participants: slices.Clip(x.participants),
		})
	}
	return r
}
