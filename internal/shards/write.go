package shards

import (
	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/persistence"
)

// maxWriteSize is where a write is cut, between one turn or request and the next.
const maxWriteSize = 512 << 10

// A write is one atomic change, and what waits for it.
type write struct {
	persistence.Write
	// change becomes the event when the write is cut.
	change *records.ShardChange
	size   int
	then   []func()
}

// record applies a change, and adds it to the next write.
func (s *core) record(c *records.ShardChange) {
	s.apply(c)
	if s.next.change == nil {
		s.next.change = new(records.ShardChange)
	}
	all := s.next.change
	all.Marks, all.Ended = append(all.Marks, c.Marks...), append(all.Ended, c.Ended...)
	all.Queued, all.Done = append(all.Queued, c.Queued...), append(all.Done, c.Done...)
	all.Outgoing, all.Sent = append(all.Outgoing, c.Outgoing...), append(all.Sent, c.Sent...)
	all.Count = s.count
	s.next.size += c.SizeVT()
}

// put sets a row in the next write, or with nil deletes it.
func (s *core) put(key, value []byte) {
	s.next.Rows = append(s.next.Rows, persistence.Row{Key: key, Value: value})
	s.next.size += len(key) + len(value)
}

// then runs fn once all changes so far are durable.
func (s *core) then(fn func()) { s.next.then = append(s.next.then, fn) }

func (s *core) cutIfFull() {
	if s.next.size >= maxWriteSize {
		s.cut()
	}
}

func (s *core) cut() {
	if c := s.next.change; c != nil {
		s.next.Event, s.next.change = records.Encode(c), nil
		outgoing := c.Outgoing
		s.then(func() { s.release(outgoing) })
	}
	if s.next.size > 0 || len(s.next.then) > 0 {
		s.writes, s.next = append(s.writes, s.next), write{}
	}
}

// takeWrites returns what is to be committed, in order. Pass each to landed once
// it is durable.
func (s *core) takeWrites() []write {
	s.cut()
	writes := s.writes
	s.writes = nil
	return writes
}

func (s *core) landed(w write, now int64) {
	s.now = now
	for _, fn := range w.then {
		fn()
	}
}
