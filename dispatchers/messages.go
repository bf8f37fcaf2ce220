package dispatchers

import (
	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/cursors"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/session"
	"github.com/geminga-mq/geminga/internal/txn"
)

// A Type says how consumers share a subscription. The values are Pulsar's names.
type Type string

// The types of subscription.
const (
	Exclusive Type = "Exclusive"
	Failover  Type = "Failover"
	Shared    Type = "Shared"
	KeyShared Type = "Key_Shared"
)

// Concurrent reports whether several consumers are fed at once.
func (t Type) Concurrent() bool { return t == Shared || t == KeyShared }

// A Mode is what all consumers of a subscription must agree on.
type Mode struct {
	Type Type
	// Sticky consumers name their own slots.
	Sticky bool
	// OutOfOrder lets a key move while its old consumer has unacked entries.
	OutOfOrder bool
	// Compacted consumers read the compacted view, and then what follows it.
	Compacted bool
}

// A SlotRange is the key slots from First to Last.
type SlotRange struct{ First, Last int32 }

// A Consumer is what a client asks for when it subscribes.
type Consumer struct {
	Session session.Session
	Client  session.Client
	Mode    Mode
	Ranges  []SlotRange
	// Priority is best at 0.
	Priority int32
	// Epoch, if not nil, is stamped on deliveries, so that the client can drop
	// those that were sent before its last Redeliver.
	Epoch *uint64
	// Window is how many bytes may be on their way to the client's socket.
	Window int64
}

// From a connection.

// Feedback is a consumer's acks and new permits from one socket read. If it has
// acks it is answered, in order, with Acked.
type Feedback struct {
	Session session.Session
	Permits int64
	Acks    []Ack
}

// An Ack acks the messages of an entry that are not in Left, and if Cumulative
// all entries before it.
type Ack struct {
	ID         entry.ID
	Left       entry.AckSet
	Cumulative bool
	// Txn, if set, keeps the ack pending until that transaction ends.
	Txn *txn.ID
}

// Redeliver asks for unacked entries again: those named, or else all.
type Redeliver struct {
	Session session.Session
	IDs     []entry.ID
	Epoch   *uint64
}

// Drained returns the credit of deliveries that have reached the socket, and
// sets the consumer's window anew.
type Drained struct {
	Session       session.Session
	Bytes, Window int64
}

// Leave detaches a consumer. It is answered with session.Ended.
type Leave struct{ Session session.Session }

// To a connection.

// Joined says that a consumer is attached, and whom to talk to from now on.
type Joined struct {
	Session    session.ID
	Dispatcher kit.PID
}

// Deliver carries entries to a consumer. Return Bytes with Drained.
type Deliver struct {
	Session    session.ID
	Epoch      *uint64
	Deliveries []Delivery
	Bytes      int64
}

// A Delivery is one entry on its way.
type Delivery struct {
	ID           entry.ID
	Left         entry.AckSet // nil unless the batch is acked in part
	Redeliveries uint32
	Data         []byte
}

// Acked says that one Feedback's acks are durable, except those Refused.
type Acked struct {
	Session session.ID
	Refused []Refusal
}

// A Refusal names an ack by its index in its Feedback.
type Refusal struct {
	Index int
	Err   *fault.Error
}

// ActiveChanged tells a Failover consumer whether it is the one that is fed.
type ActiveChanged struct {
	Session session.ID
	Active  bool
}

// ReachedEnd says that the topic is terminated and the backlog empty.
type ReachedEnd struct{ Session session.ID }

// From and to the topic, which is on the same node.

// Join attaches a consumer, whose connection gets Joined or session.Refused.
type Join struct {
	Consumer Consumer
	View     *View // nil unless it is Compacted
}

// Left tells the topic that a consumer is gone, or was refused.
type Left struct {
	Subscription uint64
	Session      session.Session
}

// An Extent is what the topic durably holds.
type Extent struct {
	Ledgers    entry.Ledgers
	Terminated bool
	// Open is the transaction that holds the rest of the topic back, or zero.
	Open OpenTxn
	// Aborted, which may be nil, is never changed.
	Aborted *roaring64.Bitmap
}

// A Preview is an Extent whose new entries may be acked, but are not sent before
// the next Extent.
type Preview struct{ Extent Extent }

// Seek ends every consumer and makes To the next entry, less the messages not
// in Left. ReplyTo then gets kit.Done.
type Seek struct {
	To      entry.Position
	Left    entry.AckSet
	Seeks   cursors.Seeks
	ReplyTo kit.PID
}

// Dismiss ends every consumer.
type Dismiss struct{}

// CursorAt gives the PID of the subscription's cursor, after each of its starts.
type CursorAt struct{ Cursor kit.PID }

// From anyone.

// Describe asks for Stats.
type Describe struct{}
