package coordinator

import (
	"time"

	"github.com/geminga-mq/geminga/internal/auth"
	"github.com/geminga-mq/geminga/internal/txn"
)

// Limits.
const (
	// Count is how many coordinators a cluster is given at the first use.
	Count = 16
	// defaultTimeout is for a transaction that names none, and MaxTimeout the longest.
	defaultTimeout = time.Minute
	MaxTimeout     = 24 * time.Hour
	// maxOpen is the most unfinished transactions of one coordinator.
	maxOpen = 10_000
	// maxParticipants is the most topics and subscriptions of one transaction, and
	// maxAllParticipants those of all of a coordinator's together.
	maxParticipants    = 10_000
	maxAllParticipants = 100_000
)

// Messages are those that cross nodes. All requests are for kit.Ask.
var Messages = []any{Begin{}, Join{}, End{}, Inspect{}, Report{}, txn.ID{}}

// Begin opens a transaction, and is answered with its txn.ID. Only Role and
// superusers may then use it.
type Begin struct {
	Timeout time.Duration
	Role    string
}

// A Participant is a topic that a transaction sends to, or a subscription that it acks on.
type Participant struct {
	Topic        string // as the client wrote it
	Incarnation  uint64
	Subscription string
}

// Join is answered with kit.Done once the participant takes the transaction's sends or acks.
type Join struct {
	Number      uint64
	Caller      auth.Caller
	Participant Participant
}

// End decides a transaction. It is answered with kit.Done once every topic has the
// outcome or, if one is out of reach, once the outcome has been durable for a while.
type End struct {
	Number uint64
	Caller auth.Caller
	Commit bool
}

// Inspect asks for a Report on those of the transactions that are known, or with
// no Numbers on all.
type Inspect struct{ Numbers []uint64 }

// A Report describes a coordinator.
type Report struct {
	// Last is the highest number given out.
	Last         uint64
	Transactions []Transaction // by number
}

// A Status says how far a transaction has got. The values are Pulsar's names.
type Status string

// The statuses.
const (
	Open       Status = "OPEN"
	Committing Status = "COMMITTING"
	Aborting   Status = "ABORTING"
	// Committed has reached every topic, and is kept for a client that has not heard so.
	Committed Status = "COMMITTED"
)

// A Transaction is a part of a Report.
type Transaction struct {
	ID               txn.ID
	Status           Status
	Role             string
	Opened, Deadline int64 // Unix milliseconds
	Participants     []Participant
}
