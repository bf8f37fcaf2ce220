package shards

import (
	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/broker"
	"github.com/geminga-mq/geminga/internal/forward"
	"github.com/geminga-mq/geminga/internal/work"
)

// Messages are those that can cross nodes, besides topics.Forward.
var Messages = []any{
	Join{}, Results{}, Trying{}, Drain{}, Turns{}, Trial{}, Drained{},
	Read{}, work.Key{}, List{}, Listed{}, Reset{}, Describe{}, Status{}, broker.CatchUp{},
}

// From a worker's session, which the shard watches.

// Join offers to hold up to Window turns at once.
type Join struct {
	Worker kit.PID
	Window int
}

// Results end turns. They are within their limits, and name topics in full, and
// partitions where there are any.
type Results struct {
	Worker kit.PID
	Frame  ResultFrame
}

// A ResultFrame is encoded only to cross nodes. The shard takes its results over.
type ResultFrame struct{ results []*work.Result }

// FrameOf returns a frame of results.
func FrameOf(results ...*work.Result) ResultFrame { return ResultFrame{results} }

// MarshalBinary returns a work.FromWorker.
func (f ResultFrame) MarshalBinary() ([]byte, error) {
	return (&work.FromWorker{Results: f.results}).MarshalVT()
}

// UnmarshalBinary reads what MarshalBinary has returned.
func (f *ResultFrame) UnmarshalBinary(data []byte) error {
	var frame work.FromWorker
	err := frame.UnmarshalVT(data)
	f.results = frame.Results
	return err
}

// Trying says that the worker now has a Trial, and no other. Only from then on is
// its death blamed on that key.
type Trying struct {
	Worker kit.PID
	Turn   uint64
}

// Drain asks for no more turns. It is answered with Drained once the results of
// all that the worker holds are durable.
type Drain struct{ Worker kit.PID }

// To a worker's session.

// Turns carries a work.FromNode that has Count turns.
type Turns struct {
	Frame []byte
	Count int
}

// A Trial carries a work.FromNode with one turn, of a key that may be killing
// workers. The session holds it back while the worker has another.
type Trial struct {
	Shard int
	Turn  uint64
	Frame []byte
}

// Drained answers Drain.
type Drained struct{ Shard int }

// Requests, for kit.Ask.

// Read asks for a work.Key, as it is committed.
type Read struct{ Key string }

// List asks for a Listed of the keys whose ids are From or later.
type List struct{ From []byte }

// Listed is a page of keys. Next is where the next begins, or nil at the end.
type Listed struct {
	Keys []work.Key
	Next []byte
}

// Reset forgets a key's state, timers and failures, and voids its turn if it has
// one. Its messages stay. It is answered with kit.Done.
type Reset struct{ Key string }

// Describe asks for a Status.
type Describe struct{}

// A Status is what a shard is doing. It is no durable fact.
type Status struct {
	Workers int `json:"workers"`
	Turns   int `json:"turns"`
	Inbox   int `json:"inbox"`
	Outbox  int `json:"outbox"`
	// Held counts the keys whose messages wait for a retry, and Cause is the last failure's.
	Held  int    `json:"held"`
	Cause string `json:"cause,omitempty"`
	// Blocked are the shard's forwarders that get no further.
	Blocked []Blocked `json:"blocked,omitempty"`
}

// A Blocked forwarder reads the partition Input, or else has Waiting emits for its topic.
type Blocked struct {
	Input   string `json:"input,omitempty"`
	Waiting int    `json:"waiting,omitempty"`
	forward.Blockage
}
