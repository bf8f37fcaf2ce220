package dispatchers

import (
	"cmp"
	"slices"
)

// A picker chooses the consumer for an entry.
type picker interface {
	add(*consumer)
	remove(*consumer)
	// pick returns nil if no consumer owns the slot. It is called only while
	// some consumer is ready, though it may return another.
	pick(slot) *consumer
}

func (d *core) newPicker(mode Mode) picker {
	switch {
	case mode.Sticky:
		return &sticky{}
	case mode.Type == KeyShared && d.SplitRanges:
		return &halving{}
	case mode.Type == KeyShared:
		return &consistent{}
	case mode.Type == Shared:
		return &roundRobin{}
	}
	_, partition := d.sub.Topic.Parent()
	return &single{partition: partition}
}

// single picks one consumer among those of the best priority. The partitions of
// a topic are dealt out in the order of names. On any other topic the first to
// join is chosen, so that a joiner causes no switch.
type single struct {
	partition int // -1 if the topic is no partition
	ranked    []*consumer
	chosen    *consumer
}

func (s *single) add(c *consumer) {
	s.ranked = append(s.ranked, c)
	slices.SortStableFunc(s.ranked, func(a, b *consumer) int {
		if a.Priority != b.Priority || s.partition < 0 {
			return cmp.Compare(a.Priority, b.Priority)
		}
		return cmp.Compare(a.Client.Name, b.Client.Name)
	})
	s.choose()
}

func (s *single) remove(c *consumer) {
	s.ranked = without(s.ranked, c)
	s.choose()
}

func (s *single) choose() {
	best := 1
	for best < len(s.ranked) && s.ranked[best].Priority == s.ranked[0].Priority {
		best++
	}
	s.chosen = s.ranked[max(s.partition, 0)%best]
}

func (s *single) pick(slot) *consumer { return s.chosen }

// roundRobin takes turns among the ready consumers of the best priority that
// has any.
type roundRobin struct{ levels []*level }

type level struct {
	priority  int32
	consumers []*consumer
	turn      int
}

func (r *roundRobin) find(priority int32) (int, bool) {
	return slices.BinarySearchFunc(r.levels, priority, func(l *level, p int32) int { return cmp.Compare(l.priority, p) })
}

func (r *roundRobin) add(c *consumer) {
	i, found := r.find(c.Priority)
	if !found {
		r.levels = slices.Insert(r.levels, i, &level{priority: c.Priority})
	}
	r.levels[i].consumers = append(r.levels[i].consumers, c)
}

func (r *roundRobin) remove(c *consumer) {
	i, _ := r.find(c.Priority)
	l := r.levels[i]
	if l.consumers = without(l.consumers, c); len(l.consumers) == 0 {
		r.levels = slices.Delete(r.levels, i, i+1)
	}
}

func (r *roundRobin) pick(slot) *consumer {
	for _, l := range r.levels {
		for range l.consumers {
			c := l.consumers[l.turn%len(l.consumers)]
			l.turn = (l.turn + 1) % len(l.consumers)
			if c.ready() {
				return c
			}
		}
	}
	return nil
}

func without(consumers []*consumer, c *consumer) []*consumer {
	return slices.DeleteFunc(consumers, func(other *consumer) bool { return other == c })
}
