package actors

import "container/heap"

// maxPendingBytes bounds what a plain consumer holds. When it is reached, the
// consumer takes no message until it has finished one.
const maxPendingBytes = 64 << 20

// lanes decides which of a plain consumer's messages runs next. It has no lock
// and no clock.
//
// Invariant: a lane has a job, and is in exactly one of three states: ready,
// taken, or parked. Only its first job ever runs.
type lanes struct {
	byKey map[string]*lane
	// Ready lanes are taken by the arrival of their first jobs, so that a single
	// worker follows the topic's order. Most are fresh, and in that order as they come.
	fresh    []*lane
	again    readyLanes
	arrivals uint64

	spareJobs  spares[job]
	spareLanes spares[lane]

	limit int
	// active counts the jobs of lanes that are not failing.
	active, bytes int
}

// A lane is the jobs of one key, in order. A job with no key has a lane to itself.
type lane struct {
	first, last *job
	length      int
	// failing is set from the first job's first failure until it is finished.
	failing bool
}

func newLanes(limit int) lanes { return lanes{byKey: map[string]*lane{}, limit: limit} }

// full reports whether no more jobs should be added.
func (ls *lanes) full() bool { return ls.active >= ls.limit || ls.bytes >= maxPendingBytes }

// add returns its own copy of a job, which is good until that is finished.
func (ls *lanes) add(given *job) *job {
	j := ls.spareJobs.get()
	*j = *given
	ls.arrivals++
	j.arrival = ls.arrivals
	ls.bytes += j.size
	l := ls.byKey[j.key]
	if l == nil {
		l = ls.spareLanes.get()
		l.first = j
		if j.key != "" {
			ls.byKey[j.key] = l
		}
		ls.fresh = append(ls.fresh, l)
	} else {
		l.last.next = j
	}
	l.last = j
	l.length++
	if !l.failing {
		ls.active++
	}
	return j
}

// waiting counts the lanes that are ready.
func (ls *lanes) waiting() int { return len(ls.fresh) + len(ls.again) }

// take returns a lane whose first job is to run, or nil. Finish or park follows.
func (ls *lanes) take() *lane {
	if len(ls.again) > 0 && (len(ls.fresh) == 0 || ls.again[0].first.arrival < ls.fresh[0].first.arrival) {
		return heap.Pop(&ls.again).(*lane)
	}
	if len(ls.fresh) == 0 {
		return nil
	}
	l := ls.fresh[0]
	ls.fresh[0], ls.fresh = nil, ls.fresh[1:]
	return l
}

// finish drops the first job of a taken lane.
func (ls *lanes) finish(l *lane) {
	j := l.first
	if l.failing {
		l.failing = false
		ls.active += l.length
	}
	l.first, l.length = j.next, l.length-1
	ls.active--
	ls.bytes -= j.size
	if l.first == nil {
		delete(ls.byKey, j.key)
		ls.spareLanes.put(l)
	} else {
		heap.Push(&ls.again, l)
	}
	ls.spareJobs.put(j)
}

// park holds a taken lane back until resume.
func (ls *lanes) park(l *lane) {
	if !l.failing {
		l.failing = true
		ls.active -= l.length
	}
}

func (ls *lanes) resume(l *lane) { heap.Push(&ls.again, l) }

// maxSpares is how many values are kept for reuse.
const maxSpares = 1024

// spares are zero values that save an allocation.
type spares[T any] []*T

func (s *spares[T]) get() *T {
	last := len(*s) - 1
	if last < 0 {
		return new(T)
	}
	value := (*s)[last]
	*s = (*s)[:last]
	return value
}

func (s *spares[T]) put(value *T) {
	if *value = *new(T); len(*s) < maxSpares {
		*s = append(*s, value)
	}
}

type readyLanes []*lane

func (h readyLanes) Len() int           { return len(h) }
func (h readyLanes) Less(i, j int) bool { return h[i].first.arrival < h[j].first.arrival }
func (h readyLanes) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *readyLanes) Push(l any)        { *h = append(*h, l.(*lane)) }

func (h *readyLanes) Pop() any {
	last := len(*h) - 1
	l := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return l
}
