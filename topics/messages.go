package topics

import (
	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/session"
	"github.com/geminga-mq/geminga/internal/txn"
)

// An Access says whom a producer will share its topic with. The values are
// Pulsar's names.
type Access string

// The access modes.
const (
	Shared               Access = "Shared"
	Exclusive            Access = "Exclusive"
	WaitForExclusive     Access = "WaitForExclusive"
	ExclusiveWithFencing Access = "ExclusiveWithFencing"
)

// An Epoch counts the exclusive producers that a topic has had, from 0.
type Epoch uint64

// From a connection.

// Attach starts a producer. It is answered with Attached or session.Refused,
// after Queued if the producer has to wait.
type Attach struct {
	Session session.Session
	Client  session.Client
	Access  Access
	// Epoch is the one that a returning exclusive producer was given.
	Epoch *Epoch
	// InitialSubscription, if set, is created at the earliest entry.
	InitialSubscription string
	// Origin is nil unless the producer is another cluster's replicator.
	Origin *Origin
}

// Publish carries a producer's sends from one socket read. It is answered with
// Receipts, unless the session has ended.
type Publish struct {
	Session session.Session
	Sends   []Send
}

// A Send is an entry that has no position yet.
type Send struct {
	entry.Header
	Data []byte
	// The producer's numbers for the first and the last message.
	Sequence, LastSequence int64
	// Txn, if set, keeps the entry from consumers unless that transaction commits.
	Txn *txn.ID
}

// Detach ends a producer. It is answered with session.Ended.
type Detach struct{ Session session.Session }

// Subscribe attaches a consumer, creating its subscription if need be. It is
// answered with dispatchers.Joined or session.Refused.
type Subscribe struct {
	Subscription NewSubscription
	Consumer     dispatchers.Consumer
}

// A NewSubscription says how to create a subscription that does not exist.
type NewSubscription struct {
	Name    string
	Durable bool
	Start   entry.ID
	// Compacted lets it start in the compacted view, before the stored entries.
	Compacted bool
	// Replicated has other clusters follow it, even if it exists.
	Replicated bool
	Properties map[string]string
}

// To a connection.

// Queued says that a producer waits for exclusive access.
type Queued struct{ Session session.ID }

// Attached says that a producer may publish.
type Attached struct {
	Session session.ID
	// LastSequence is the highest that deduplication knows under its name, or -1.
	LastSequence int64
	Deduplicated bool
	Epoch        *Epoch // nil for a Shared producer
	Mark         *Mark  // nil unless it has an Origin
}

// Receipts confirm one Publish. A duplicate's id is entry.Earliest.
type Receipts struct {
	Session session.ID
	IDs     []entry.ID
	// Late, if set, refuses the send after those. The rest are dropped, and the session ends.
	Late *fault.Error
}

// Requests, for kit.Ask. The answer is kit.Done unless another is named.

// CreateSubscription creates a subscription with no consumer.
type CreateSubscription struct{ Subscription NewSubscription }

// Unsubscribe deletes a subscription. Unless Force is set it must have no
// consumer but By, which gets no session.Ended.
type Unsubscribe struct {
	Subscription string
	By           session.Session
	Force        bool
}

// Label replaces a subscription's properties. It is answered with kit.Done.
type Label struct {
	Subscription string
	Properties   map[string]string
}

// Shed closes the open ledger, and drops those that every subscription has passed,
// whatever the retention. It is answered with kit.Done.
type Shed struct{}

// Seek ends a subscription's consumers and makes the first stored entry at or
// after To its next. If that is To itself, Left may name the messages wanted.
type Seek struct {
	Subscription string
	To           entry.ID
	Left         entry.AckSet
}

// Locate asks for the entry.ID of the first entry published at or after a time
// in Unix milliseconds, or else of the topic's end.
type Locate struct {
	PublishTime int64
	Compacted   bool // the compacted view counts too
}

// Fetch asks for an entry.Entry.
type Fetch struct{ ID entry.ID }

// Last asks for a Tail. Subscription may be empty.
type Last struct {
	Subscription string
	Compacted    bool // for a consumer that reads the compacted view
}

// A Tail is a topic's last entry that can be read, and how far a subscription is from it.
type Tail struct {
	ID        entry.ID // entry.Earliest if nothing is stored
	BatchSize int32    // 0 unless the entry is a batch
	// MarkDelete is the place before the subscription's first unacked entry.
	MarkDelete entry.ID
	// SoughtEnd says that its last seek went past every entry there is.
	SoughtEnd bool
}

// Terminate refuses all further sends, for good. It is answered with a Tail.
type Terminate struct{}

// Unload ends every session and stops the topic's actors.
type Unload struct{}

// Delete removes the topic. Unless Force is set it must have no sessions.
type Delete struct{ Force bool }

// Describe asks for Stats.
type Describe struct{}

// From the bundle.

// Housekeeping says that no client wants the topic: it may stop as soon as it
// has done what is due.
type Housekeeping struct{}

// Resting tells the bundle when a topic that is stopping must next be started,
// in Unix milliseconds; 0 if never.
type Resting struct {
	Incarnation uint64
	Until       int64
}
