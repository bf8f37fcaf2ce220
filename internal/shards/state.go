package shards

import (
	"fmt"
	"maps"
	"slices"

	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/persistence"
	"github.com/geminga-mq/geminga/topics"
)

// state is what a shard's events say. Only apply changes it.
type state struct {
	marks  topics.Marks
	inbox  map[uint64]*records.Queued
	outbox map[string]*queue // by target
	count  uint64

	inboxBytes int
	outboxSize volume
	// replayed counts the bytes of the events that followed the snapshot.
	replayed int
}

// A queue is what waits for one target, by number. It is never empty.
type queue struct {
	list []*records.Outgoing
	volume
}

type volume struct{ messages, bytes int }

func (v volume) plus(o volume) volume  { return volume{v.messages + o.messages, v.bytes + o.bytes} }
func (v volume) minus(o volume) volume { return volume{v.messages - o.messages, v.bytes - o.bytes} }

func (s *state) apply(c *records.ShardChange) {
	for _, mark := range c.Marks {
		s.marks.Put(mark)
	}
	for _, incarnation := range c.Ended {
		s.marks.Forget(incarnation)
	}
	for _, q := range c.Queued {
		s.inbox[q.Number] = q
		s.inboxBytes += q.SizeVT()
	}
	for _, number := range c.Done {
		s.inboxBytes -= s.inbox[number].SizeVT()
		delete(s.inbox, number)
	}
	for _, o := range c.Outgoing {
		target, size := targetOf(o.Emit.Topic), volume{1, o.SizeVT()}
		q := s.outbox[target]
		if q == nil {
			q = new(queue)
			s.outbox[target] = q
		}
		q.list, q.volume, s.outboxSize = append(q.list, o), q.plus(size), s.outboxSize.plus(size)
	}
	for _, sent := range c.Sent {
		q := s.outbox[sent.Target]
		for len(q.list) > 0 && q.list[0].Number <= sent.Through {
			size := volume{1, q.list[0].SizeVT()}
			q.volume, s.outboxSize = q.minus(size), s.outboxSize.minus(size)
			q.list[0], q.list = nil, q.list[1:]
		}
		if len(q.list) == 0 {
			delete(s.outbox, sent.Target)
		}
	}
	s.count = max(s.count, c.Count)
}

// queued returns the inbox in the order of arrival.
func (s *state) queued() []*records.Queued {
	list := make([]*records.Queued, 0, len(s.inbox))
	for _, number := range slices.Sorted(maps.Keys(s.inbox)) {
		list = append(list, s.inbox[number])
	}
	return list
}

// outgoing returns the outbox, target by target.
func (s *state) outgoing() (list []*records.Outgoing) {
	for _, target := range slices.Sorted(maps.Keys(s.outbox)) {
		list = append(list, s.outbox[target].list...)
	}
	return list
}

func (s *state) snapshot() []byte {
	return records.Encode(&records.ShardChange{Marks: s.marks.List(), Queued: s.queued(), Outgoing: s.outgoing(), Count: s.count})
}

func replay(history persistence.History) (*state, error) {
	s := &state{marks: topics.Marks{}, inbox: map[uint64]*records.Queued{}, outbox: map[string]*queue{}}
	for _, data := range append([][]byte{history.Snapshot}, history.Events...) {
		var c records.ShardChange
		if err := c.UnmarshalVT(data); err != nil {
			return nil, fmt.Errorf("read an event of the shard: %w", err)
		}
		s.apply(&c)
		s.replayed += len(data)
	}
	s.replayed -= len(history.Snapshot)
	return s, nil
}
