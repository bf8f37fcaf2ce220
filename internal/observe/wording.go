package observe

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/geminga-mq/geminga/cluster"
	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/txn"
)

// inWords says a diagnosis in words. Either message may be nil. Users' text is
// quoted, so that a sentence is safe on a terminal.
func inWords(found dispatchers.Diagnosis, oldest, stuck *Message) (summary, remedy string) {
	who, census := consumerName(found.Culprit), Census(found.Census)
	switch found.Cause {
	case dispatchers.CaughtUp:
		return "Every message is acked.", ""
	case dispatchers.NoConsumer:
		return fmt.Sprintf("No consumer is connected, so the backlog of %s waits.", entries(census.Backlog())),
			"Start a consumer. If none is to come again, delete the subscription, which discards the backlog."
	case dispatchers.NoPermits:
		return fmt.Sprintf("Consumer %s has no permits: its receiver queue is full, and %s.", who, pace(found.Culprit)),
			"Find out why its application is slow to call Receive, or add consumers."
	case dispatchers.UnackedLimit:
		if found.Culprit == nil {
			return fmt.Sprintf("The subscription has reached its limit of %s unacked messages, and resumes at half of that.", humanize.Comma(found.Limit)),
				"Have its consumers ack or nack what they hold, or raise the limit of unacked messages per subscription."
		}
		return fmt.Sprintf("Consumer %s has reached its limit of %s unacked messages, and %s.", who, humanize.Comma(found.Limit), pace(found.Culprit)),
			"Have it ack or nack what it holds, close it, or raise the limit of unacked messages per consumer."
	case dispatchers.SlowSocket:
		return fmt.Sprintf("Consumer %s has permits, but is not reading what was sent to it.", who),
			"Check that its process runs, and the network between it and the node."
	case dispatchers.DrainingKey:
		return fmt.Sprintf("%s has moved to another consumer, which gets none of it until consumer %s has acked the earlier messages.", keyName(stuck), who),
			fmt.Sprintf("Have %q ack or nack what it holds, or close it.", found.Culprit.Client.Name)
	case dispatchers.UnownedKey:
		return fmt.Sprintf("%s is in no consumer's hash ranges.", keyName(stuck)),
			"Start a consumer for the missing range, so that the ranges cover 0 to 65535."
	case dispatchers.RateLimit:
		return fmt.Sprintf("A consumer is ready, and a dispatch rate limit holds back %s.", entries(census.Waiting)),
			"Raise or remove the limit: the policy subscription-dispatch-rate or dispatch-rate of the topic or its namespace, or the namespace's resource group."
	case dispatchers.Burying:
		return "A message has used up its redeliveries, and nothing is delivered until the dead-letter topic has stored it.",
			"If this lasts, the node's log says why that topic refuses it. Mend that."
	case dispatchers.Archive:
		return "The next message is in the archive, which does not give it: the store is down, or an object is missing or damaged.",
			"`geminga admin archive status` on the topic's node has the cause. Mend that, and delivery goes on; or move the subscription past that ledger."
	case dispatchers.Suspect:
		return fmt.Sprintf("Consumer %s gets one message at a time, to find which of those that another consumer left with has killed it.", who),
			"Wait: delivery goes on as it acks them. If consumers keep dying, look at the oldest message."
	case dispatchers.Delay:
		return fmt.Sprintf("The oldest message is delayed%s. Held for their delay: %s.", until(oldest), entries(census.Delayed)),
			"Wait, or skip the messages that are no longer wanted."
	case dispatchers.OpenTransaction:
		return fmt.Sprintf("Transaction %s is open, and holds back its own messages and all after them: %s.", found.Txn, entries(census.Backlog())), endTxn(found.Txn)
	case dispatchers.PendingAck:
		return fmt.Sprintf("The oldest message is acked in transaction %s, which has not ended.", found.Txn), endTxn(found.Txn)
	case dispatchers.AwaitingAck:
		return fmt.Sprintf("Consumer %s has the oldest message and has yet to ack it; %s.", who, pace(found.Culprit)),
			"If the same message stays the oldest, have that consumer ack or nack it, or close it so that the message is delivered again."
	}
	return "Nothing is in the way: the next messages are being read and sent.", ""
}

func endTxn(id txn.ID) string {
	return fmt.Sprintf("Have its client commit or abort it, wait for its time-out, or run `geminga admin transactions abort-transaction -m %d -l %d`.", id.Coordinator, id.Number)
}

func consumerName(c *dispatchers.ConsumerStats) string {
	if c == nil {
		return ""
	}
	return Holder{c.Client.Name, c.Client.Address}.String()
}

// String leaves out the address of a consumer inside the node, which has none.
func (h Holder) String() string {
	if h.Address == "" {
		return fmt.Sprintf("%q", h.Name)
	}
	return fmt.Sprintf("%q at %s", h.Name, h.Address)
}

func pace(c *dispatchers.ConsumerStats) string {
	switch {
	case c.Acked.Last.IsZero():
		return "it has acked nothing since it connected"
	case c.Acked.MessageRate < 1:
		return fmt.Sprintf("its last ack was %v ago", max(time.Since(c.Acked.Last), 0).Round(time.Second))
	}
	return fmt.Sprintf("it sends %s acks a second", humanize.Comma(int64(c.Acked.MessageRate)))
}

func entries(n int64) string {
	if n == 1 {
		return "1 entry"
	}
	return humanize.Comma(n) + " entries"
}

func keyName(m *Message) string {
	if m == nil {
		return "A key"
	}
	return fmt.Sprintf("Key %.200q", m.Key)
}

func until(m *Message) string {
	if m == nil || m.DeliverAt.IsZero() {
		return ""
	}
	return fmt.Sprintf(" until %s, %v from now", m.DeliverAt.Format(time.RFC3339), max(time.Until(m.DeliverAt), 0).Round(time.Second))
}

func parkedActor(a Actor) (summary, remedy string) {
	return fmt.Sprintf("The %s actor %s keeps crashing and is parked. Its last error: %.300q.", a.Kind, a.ID, a.LastError),
		fmt.Sprintf("Mend the cause, of which the log of node %s says more. Then restart the actor, in the console or with POST /api/v1/actors/restart.", a.Node)
}

func noQuorum(status cluster.Status) (summary, remedy string, lost bool) {
	var down []string
	for _, n := range status.Nodes {
		if !n.Alive {
			down = append(down, n.Name)
		}
	}
	if all := len(status.Nodes); 2*len(down) >= all {
		return fmt.Sprintf("Node %s hears %d of %d nodes, which is no majority, so nothing can be stored or acked through it.", status.Self, all-len(down), all),
			fmt.Sprintf("Start %s, or mend the network between the nodes. If they are lost for good, run `geminga cluster recover`.", strings.Join(down, " or ")), true
	}
	return "", "", false
}
