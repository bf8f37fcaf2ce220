package history

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// A story is a history whose events have labels, so that a case can spoil it.
type story struct {
	labels []string
	events []Event
}

func (s *story) add(label string, e Event) {
	s.labels, s.events = append(s.labels, label), append(s.events, e)
}

func (s *story) event(label string) *Event { return &s.events[slices.Index(s.labels, label)] }

func (s *story) drop(labels ...string) {
	for _, label := range labels {
		i := slices.Index(s.labels, label)
		s.labels, s.events = slices.Delete(s.labels, i, i+1), slices.Delete(s.events, i, i+1)
	}
}

func (s *story) insert(before string, e Event) {
	i := slices.Index(s.labels, before)
	s.labels, s.events = slices.Insert(s.labels, i, ""), slices.Insert(s.events, i, e)
}

func (s *story) swap(a, b string) { *s.event(a), *s.event(b) = *s.event(b), *s.event(a) }

// send adds a confirmed send whose producer is named after its topic.
func (s *story) send(topic string, number int, key string, txn int) {
	m := Message{topic, number}
	s.add(fmt.Sprint("send ", m), Event{Kind: Sent, Topic: topic, Message: m, Key: key, Digest: uint32(100 + number), Txn: txn})
	s.add(fmt.Sprint("confirm ", m), Event{Kind: Confirmed, Topic: topic, Message: m, ID: fmt.Sprint("1:", number)})
}

func (s *story) delivery(subscription, message string) Event {
	e := *s.event("send " + message)
	e.Kind, e.Subscription, e.ByKey, e.ID, e.Txn = Delivered, subscription, subscription == "worked", fmt.Sprint("1:", e.Message.Number), 0
	return e
}

func (s *story) deliver(subscription string, messages ...string) {
	for _, message := range messages {
		s.add(subscription+" "+message, s.delivery(subscription, message))
	}
}

// sound returns a history that has all that a cluster may do.
func sound() *story {
	s := &story{}
	s.add("fault", Event{Kind: Struck})
	s.add("mended", Event{Kind: Mended})
	for i, key := range []string{"a", "b", "a"} {
		s.send("orders", i+1, key, 0)
	}
	s.send("orders", 4, "b", 0)
	s.drop("confirm orders#4") // Its outcome is unknown.
	s.deliver("worked", "orders#2", "orders#1", "orders#3")
	s.add("ack", Event{Kind: Acked, Topic: "orders", Subscription: "worked", Message: Message{"orders", 1}})
	s.add("", s.delivery("worked", "orders#1")) // It had waited in the client's queue.
	s.add("reopen", Event{Kind: Reopened, Topic: "orders", Subscription: "worked"})
	s.add("", s.delivery("worked", "orders#3"))
	s.add("worked drained", Event{Kind: Drained, Topic: "orders", Subscription: "worked"})
	s.deliver("audit", "orders#1", "orders#2", "orders#3")
	s.add("", Event{Kind: Drained, Topic: "orders", Subscription: "audit"})

	// The first commits, the second aborts, and the last two lose the answers to their commits.
	for txn := 1; txn <= 4; txn++ {
		s.send("debits", txn, "a", txn)
		s.send("credits", txn, "a", txn)
		if txn != 2 {
			s.add(fmt.Sprint("committing ", txn), Event{Kind: Committing, Txn: txn})
		}
	}
	s.add("committed", Event{Kind: Committed, Txn: 1})
	s.deliver("audit", "debits#1", "credits#1", "debits#3", "credits#3")
	s.add("", Event{Kind: Drained, Topic: "debits", Subscription: "audit"})
	s.add("", Event{Kind: Drained, Topic: "credits", Subscription: "audit"})

	s.send("deposits", 1, "a", 0)
	s.send("deposits", 2, "a", 0)
	s.deliver("audit", "deposits#1", "deposits#2")
	s.add("deposits drained", Event{Kind: Drained, Topic: "deposits", Subscription: "audit"})
	first := Event{Kind: Emitted, Topic: "deposits", Key: "a", ID: "2:0", State: State{}.After(101)}
	s.add("emit 1", first)
	s.add("", first)
	s.add("emit 2", Event{Kind: Emitted, Topic: "deposits", Key: "a", ID: "2:1", State: first.State.After(102)})
	s.add("query", Event{Kind: Queried, Topic: "deposits", Key: "a", State: first.State.After(102)})
	return s
}

func TestASoundHistoryPasses(t *testing.T) {
	assert.Empty(t, Check(sound().events, time.Minute))
}

func TestEachRuleCanFail(t *testing.T) {
	for _, c := range []struct {
		name  string
		spoil func(*story)
		want  Rule
	}{
		{"a send is lost", func(s *story) { s.drop("audit orders#2") }, NoLoss},
		{"one subscription skips a send", func(s *story) { s.drop("worked orders#2") }, NoLoss},
		{"a commit is lost", func(s *story) { s.drop("audit debits#1", "audit credits#1") }, NoLoss},
		{"an ack is undone", func(s *story) { s.insert("worked drained", s.delivery("worked", "orders#1")) }, NoUndoneAck},
		{"a resend is stored again", func(s *story) { s.event("audit orders#3").ID = "1:9" }, NoDuplicate},
		{"two receipts have one id", func(s *story) {
			s.add("", Event{Kind: Confirmed, Topic: "orders", Message: Message{"orders", 4}, ID: "1:3"})
			s.insert("reopen", Event{Kind: Delivered, Topic: "orders", Subscription: "worked", Message: Message{"orders", 4}, Key: "b", Digest: 104})
			s.add("", Event{Kind: Delivered, Topic: "orders", Subscription: "audit", Message: Message{"orders", 4}, Key: "b", Digest: 104})
		}, NoReusedID},
		{"two keys of a producer swap", func(s *story) { s.swap("audit orders#1", "audit orders#2") }, ProducerOrder},
		{"a key's messages swap", func(s *story) { s.swap("worked orders#1", "worked orders#3") }, KeyOrder},
		{"an aborted transaction is read", func(s *story) {
			s.insert("audit debits#3", s.delivery("audit", "debits#2"))
			s.insert("audit debits#3", s.delivery("audit", "credits#2"))
		}, NoAbortedRead},
		{"an open transaction is read", func(s *story) { s.insert("committing 1", s.delivery("audit", "debits#1")) }, NoAbortedRead},
		{"half a transaction is read", func(s *story) { s.drop("audit credits#3") }, Atomicity},
		{"a payload changes", func(s *story) { s.deliver("audit", "orders#1"); s.events[len(s.events)-1].Digest++ }, NoAlteration},
		{"a key changes", func(s *story) { s.deliver("audit", "orders#1"); s.events[len(s.events)-1].Key = "z" }, NoAlteration},
		{"a message is made up", func(s *story) { s.add("", Event{Kind: Delivered, Topic: "orders", Subscription: "audit"}) }, NoAlteration},
		{"a message counts twice", func(s *story) { s.event("query").State = s.event("query").State.After(102) }, ExactState},
		{"messages count in another order", func(s *story) { s.event("emit 2").State = State{}.After(102).After(101) }, ExactState},
		{"an emit is lost", func(s *story) { s.drop("emit 2") }, ExactState},
		{"an emit is stored twice", func(s *story) { s.event("emit 1").ID = "2:9" }, ExactState},
		{"an emit changes under its id", func(s *story) { s.insert("query", Event{Kind: Emitted, Topic: "deposits", Key: "a", ID: "2:0"}) }, NoReusedID},
		{"an answer is late", func(s *story) { s.event("committed").At = time.Hour }, Progress},
		{"no answer comes", func(s *story) { s.swap("mended", "query"); s.drop("mended") }, Progress},
		{"a subscription stalls", func(s *story) { s.drop("worked drained") }, Progress},
		{"the actor's input stalls", func(s *story) { s.drop("deposits drained") }, Progress},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := sound()
			c.spoil(s)
			violations := Check(s.events, time.Minute)
			assert.NotEmpty(t, violations)
			for _, v := range violations {
				assert.Equal(t, c.want, v.Rule, v.Detail)
			}
		})
	}
}
