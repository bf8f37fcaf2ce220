package topics

import (
	"slices"
	"sort"

	"github.com/geminga-mq/geminga/internal/records"
)

// A span is the sequence numbers from first to last, both included.
type span struct{ first, last int64 }

// spans are a set of sequence numbers, none negative. Clients choose how wide a
// span is, so a bitmap would not do.
//
// Invariant: they ascend, and no two overlap or touch.
type spans []span

// meeting returns the indexes of those that overlap x.
func (s spans) meeting(x span) (from, to int) {
	return sort.Search(len(s), func(i int) bool { return s[i].last >= x.first }),
		sort.Search(len(s), func(i int) bool { return s[i].first > x.last })
}

func (s spans) overlaps(x span) bool {
	from, to := s.meeting(x)
	return from < to
}

// highest returns -1 for the empty set.
func (s spans) highest() int64 {
	if len(s) == 0 {
		return -1
	}
	return s[len(s)-1].last
}

func (s *spans) add(x span) {
	from, to := s.meeting(span{x.first - 1, max(x.last, x.last+1)})
	if from < to {
		x = span{min(x.first, (*s)[from].first), max(x.last, (*s)[to-1].last)}
	}
	*s = slices.Replace(*s, from, to, x)
}

func (s *spans) remove(x span) {
	from, to := s.meeting(x)
	if from >= to {
		return
	}
	var rest []span
	if first := (*s)[from].first; first < x.first {
		rest = append(rest, span{first, x.first - 1})
	}
	if last := (*s)[to-1].last; last > x.last {
		rest = append(rest, span{x.last + 1, last})
	}
	*s = slices.Replace(*s, from, to, rest...)
}

// limit fills the holes between the lowest spans until at most n are left.
func (s *spans) limit(n int) {
	if extra := len(*s) - n; extra > 0 {
		s.add(span{(*s)[0].first, (*s)[extra].last})
	}
}

func (s spans) record() (list []*records.Span) {
	for _, x := range s {
		list = append(list, &records.Span{First: x.first, Last: x.last})
	}
	return list
}

func spansOf(list []*records.Span) (s spans) {
	for _, x := range list {
		s = append(s, span{x.First, x.Last})
	}
	return s
}
