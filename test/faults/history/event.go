// Package history holds what clients asked of a cluster and were told, and judges it.
// [Check] is pure: it sees nothing of the nodes, and has no clock.
//
// It is a part of Geminga's tests and no API.
package history

import (
	"fmt"
	"time"
)

// A Kind says what an [Event] tells, and so which of its fields are set.
type Kind string

// A client records what it asks before it asks, and what it is told after that.
const (
	// Sent has a Topic, Message, Key, Digest and perhaps a Txn.
	Sent Kind = "sent"
	// Confirmed is the receipt of a Message. It has an ID, unless the send was a repeat.
	Confirmed Kind = "confirmed"
	// Delivered has a Topic, Subscription, Message, Key, Digest and ID.
	Delivered Kind = "delivered"
	// Acked is the receipt of an ack of a Message of a Topic's Subscription.
	Acked Kind = "acked"
	// Reopened says that all consumers of a Topic's Subscription have closed, so that
	// no later delivery can have waited in a client's queue.
	Reopened Kind = "reopened"
	// Drained says that a Topic's Subscription has delivered the topic's last messages.
	Drained Kind = "drained"

	// Committing asks for the commit of a Txn, and Committed confirms it. A
	// transaction that never gets as far as the first is aborted.
	Committing Kind = "committing"
	Committed  Kind = "committed"
	// Aborted confirms the abort of a Txn.
	Aborted Kind = "aborted"

	// Emitted is the State that the keyed actor on a Topic has sent for a Key, under an ID.
	Emitted Kind = "emitted"
	// Queried is a Key's State, read after the actor has handled its Topic's last message.
	Queried Kind = "queried"

	// Failed is a request whose outcome is unknown, for the reason in Note.
	Failed Kind = "failed"
	// Struck begins the fault in Note, and Mended ends it.
	Struck Kind = "struck"
	Mended Kind = "mended"
)

// An Event is one line of a history.
type Event struct {
	// At counts from the history's start.
	At           time.Duration `json:"at"`
	Kind         Kind          `json:"kind"`
	Topic        string        `json:"topic,omitzero"`
	Subscription string        `json:"subscription,omitzero"`
	// ByKey is set if the subscription keeps only the order within each key.
	ByKey   bool    `json:"by_key,omitzero"`
	Message Message `json:"message,omitzero"`
	Key     string  `json:"key,omitzero"`
	// Digest is a checksum of the payload.
	Digest uint32 `json:"digest,omitzero"`
	// ID is the message id that the cluster gave.
	ID    string `json:"id,omitzero"`
	Txn   int    `json:"txn,omitzero"`
	State State  `json:"state,omitzero"`
	Note  string `json:"note,omitzero"`
}

// A Message is named by its producer, which has one topic, and its place among that one's sends.
type Message struct {
	Producer string `json:"producer"`
	Number   int    `json:"number"`
}

func (m Message) String() string { return fmt.Sprint(m.Producer, "#", m.Number) }

// A State is what the keyed actor keeps for a key. It depends on every message and on their order.
type State struct {
	Count int    `json:"count"`
	Chain uint32 `json:"chain"`
}

// After returns the state after one more message, whose payload has the given digest.
func (s State) After(digest uint32) State { return State{s.Count + 1, s.Chain*16777619 + digest} }

// Activity names the part of the workload whose progress e shows, if it shows any.
func (e Event) Activity() string {
	switch e.Kind {
	case Confirmed:
		return "sends to " + e.Topic
	case Acked:
		return "acks of " + e.Topic
	case Committed:
		return "commits"
	case Emitted:
		return "the keyed actor"
	}
	return ""
}
