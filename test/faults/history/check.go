package history

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// A Rule is a promise of the cluster's.
type Rule string

// The rules.
const (
	NoLoss        Rule = "no confirmed send is lost"
	NoUndoneAck   Rule = "no confirmed ack is undone"
	NoDuplicate   Rule = "no message is stored twice"
	NoReusedID    Rule = "no id names two messages"
	ProducerOrder Rule = "a producer's messages keep their order"
	KeyOrder      Rule = "a key's messages keep their order"
	NoAbortedRead Rule = "nothing uncommitted is read"
	Atomicity     Rule = "a transaction counts whole or not at all"
	NoAlteration  Rule = "what is read is what was sent"
	ExactState    Rule = "keyed state is exact"
	Progress      Rule = "work goes on once a fault has ended"
)

// A Violation is one breach of a rule.
type Violation struct {
	Rule   Rule   `json:"rule"`
	Detail string `json:"detail"`
}

func (v Violation) String() string { return fmt.Sprintf("%s: %s", v.Rule, v.Detail) }

// Check returns every breach of a rule. Each part of the workload must have had an
// answer within patience of each fault's end.
func Check(events []Event, patience time.Duration) []Violation {
	c := &checker{
		sends: map[Message]*send{}, named: map[[2]string]Message{}, transactions: map[int]Kind{}, subscriptions: map[[2]string]*subscription{},
	}
	for i := range events {
		c.take(&events[i])
	}
	for _, s := range c.read {
		c.checkComplete(s)
	}
	c.checkStates(events)
	c.checkProgress(events, patience)
	return c.violations
}

type checker struct {
	sends map[Message]*send
	sent  []*send // in order
	// named has the message of each topic and id.
	named         map[[2]string]Message
	transactions  map[int]Kind // the last event of each
	subscriptions map[[2]string]*subscription
	read          []*subscription // in order of appearance
	violations    []Violation
}

type send struct {
	*Event
	id        string
	confirmed bool
}

type subscription struct {
	topic, name string
	delivered   map[Message]bool
	firsts      []*send // in the order of their first deliveries
	// highest has the greatest number delivered, by producer and, if that is all that is kept, key.
	highest map[[2]string]int
	// acked has those with a receipt, and settled what it had at the last reopening.
	acked, settled map[Message]bool
	drained        bool
}

func (s *subscription) String() string { return s.name + " of " + s.topic }

func (c *checker) object(rule Rule, format string, args ...any) {
	c.violations = append(c.violations, Violation{rule, fmt.Sprintf(format, args...)})
}

func (c *checker) subscription(e *Event) *subscription {
	name := [2]string{e.Topic, e.Subscription}
	if c.subscriptions[name] == nil {
		s := &subscription{topic: e.Topic, name: e.Subscription, delivered: map[Message]bool{}, highest: map[[2]string]int{}, acked: map[Message]bool{}}
		c.subscriptions[name], c.read = s, append(c.read, s)
	}
	return c.subscriptions[name]
}

func (c *checker) take(e *Event) {
	switch e.Kind {
	case Sent:
		c.sends[e.Message] = &send{Event: e}
		c.sent = append(c.sent, c.sends[e.Message])
	case Confirmed:
		c.sends[e.Message].confirmed = true
		c.identify(c.sends[e.Message], e.ID)
	case Delivered:
		c.deliver(c.subscription(e), e)
	case Acked:
		c.subscription(e).acked[e.Message] = true
	case Reopened:
		s := c.subscription(e)
		s.settled = maps.Clone(s.acked)
	case Drained:
		c.subscription(e).drained = true
	case Committing, Committed:
		c.transactions[e.Txn] = e.Kind
	}
}

// identify takes the cluster's word that a message has an id.
func (c *checker) identify(m *send, id string) {
	if id == "" || id == m.id {
		return
	}
	if m.id != "" {
		c.object(NoDuplicate, "%v is both %s and %s", m.Message, m.id, id)
	}
	if other, taken := c.named[[2]string{m.Topic, id}]; taken && other != m.Message {
		c.object(NoReusedID, "%s of %s is both %v and %v", id, m.Topic, other, m.Message)
	}
	m.id, c.named[[2]string{m.Topic, id}] = id, m.Message
}

func (c *checker) deliver(s *subscription, e *Event) {
	m := c.sends[e.Message]
	if m == nil || m.Topic != e.Topic || m.Key != e.Key || m.Digest != e.Digest {
		c.object(NoAlteration, "%v delivered %s as %v, with a key or a payload that was never sent so", s, e.ID, e.Message)
		return
	}
	c.identify(m, e.ID)
	if m.Txn != 0 && c.transactions[m.Txn] == "" {
		c.object(NoAbortedRead, "%v delivered %v of transaction %d, whose commit no one had asked for", s, m.Message, m.Txn)
	}
	if s.settled[m.Message] {
		c.object(NoUndoneAck, "%v delivered %v to a consumer that came after the ack's receipt", s, m.Message)
	}
	// A reconnect repeats what was not acked, so only a first delivery has a place to keep.
	if s.delivered[m.Message] {
		return
	}
	s.delivered[m.Message], s.firsts = true, append(s.firsts, m)
	rule, lane := ProducerOrder, [2]string{m.Message.Producer}
	if e.ByKey {
		rule, lane[1] = KeyOrder, m.Key
	}
	if m.Message.Number < s.highest[lane] {
		c.object(rule, "%v delivered %v after number %d", s, m.Message, s.highest[lane])
	}
	s.highest[lane] = max(s.highest[lane], m.Message.Number)
}

func (c *checker) checkComplete(s *subscription) {
	if !s.drained {
		c.object(Progress, "%v never delivered its last messages", s)
		return
	}
	// A commit whose answer was lost has counted if anyone has read a part of it.
	shown := map[int]bool{}
	for _, other := range c.read {
		for _, m := range other.firsts {
			shown[m.Txn] = true
		}
	}
	for _, m := range c.sent {
		switch {
		case m.Topic != s.topic || !m.confirmed || s.delivered[m.Message]:
		case m.Txn == 0 || c.transactions[m.Txn] == Committed:
			c.object(NoLoss, "%v never delivered %v, sent at %v", s, m.Message, m.At)
		case shown[m.Txn]:
			c.object(Atomicity, "%v never delivered %v, though transaction %d was read elsewhere", s, m.Message, m.Txn)
		}
	}
}

// checkProgress reads backwards, so that it knows each activity's next answer.
func (c *checker) checkProgress(events []Event, patience time.Duration) {
	const never = time.Duration(1<<63 - 1)
	next := map[string]time.Duration{}
	for _, e := range events {
		next[e.Activity()] = never
	}
	delete(next, "")
	for _, e := range slices.Backward(events) {
		if activity := e.Activity(); activity != "" {
			next[activity] = e.At
		}
		if e.Kind != Mended {
			continue
		}
		for _, activity := range slices.Sorted(maps.Keys(next)) {
			if next[activity]-e.At > patience {
				c.object(Progress, "%s had no answer within %v of the end of %s, at %v", activity, patience, e.Note, e.At)
			}
		}
	}
}
