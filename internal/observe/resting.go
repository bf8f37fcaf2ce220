package observe

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/topics"
)

// maxResting is how many stopped topics keep their figures. Past it, the fifth of
// them with the smallest backlogs lose theirs.
const maxResting = 25_000

// resting holds the last figures of the topics that have stopped with something
// stored. A backlog that nobody consumes is the one to know of.
type resting struct {
	mu     sync.Mutex
	limit  int
	topics map[names.Topic]*lastFigures
}

type lastFigures struct {
	// bundle is the actor under which they hold; zero until the topic has stopped.
	bundle         kit.PID
	in             Flow
	size, archived int64
	subscriptions  []Subscription // by name
}

func (f *lastFigures) backlog() (entries int64) {
	for _, sub := range f.subscriptions {
		entries += sub.Backlog
	}
	return entries
}

// remember hears of a topic after its dispatchers.
func (s *resting) remember(stopping kit.Actor) {
	switch a := stopping.(type) {
	case kit.Reporter[dispatchers.Report]:
		if r, ok := a.Report(); ok {
			s.subscriptionStopped(r)
		}
	case kit.Reporter[topics.Report]:
		if r, ok := a.Report(); ok {
			s.topicStopped(r)
		}
	}
}

func (s *resting) of(topic names.Topic) *lastFigures {
	if s.topics[topic] == nil {
		s.topics[topic] = &lastFigures{}
	}
	return s.topics[topic]
}

func (s *resting) subscriptionStopped(r dispatchers.Report) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, hidden := names.ReplicatorOf(r.Subscription)
	kept := r.Backlog > 0 && r.Durable && !hidden
	if !kept && s.topics[r.Topic] == nil {
		return
	}
	f := s.of(r.Topic)
	i, known := slices.BinarySearchFunc(f.subscriptions, r.Subscription, func(sub Subscription, name string) int { return cmp.Compare(sub.Name, name) })
	if known {
		f.subscriptions = slices.Delete(f.subscriptions, i, i+1)
	}
	if kept {
		f.subscriptions = slices.Insert(f.subscriptions, i, subscriptionOf(r, false))
	}
}

func (s *resting) topicStopped(r topics.Report) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.Deleted || r.Entries == 0 {
		delete(s.topics, r.Name)
		return
	}
	f := s.of(r.Name)
	f.bundle, f.in, f.size, f.archived = r.Bundle, flowOf(r.In, false), r.Size, r.Archived
	f.subscriptions = slices.DeleteFunc(f.subscriptions, func(sub Subscription) bool { return !slices.Contains(r.Subscriptions, sub.Name) })
	if len(s.topics) > s.limit {
		s.forgetSmallest()
	}
}

// forgetSmallest spares topics that are still stopping, whose figures are not whole.
func (s *resting) forgetSmallest() {
	backlogs := make([]int64, 0, len(s.topics))
	for _, f := range s.topics {
		backlogs = append(backlogs, f.backlog())
	}
	slices.Sort(backlogs)
	excess := len(backlogs) - s.limit*4/5
	edge := backlogs[excess-1]
	below, _ := slices.BinarySearch(backlogs, edge)
	atEdge := excess - below
	maps.DeleteFunc(s.topics, func(_ names.Topic, f *lastFigures) bool {
		if backlog := f.backlog(); backlog != edge || f.bundle.IsZero() {
			return backlog < edge && !f.bundle.IsZero()
		}
		atEdge--
		return atEdge >= 0
	})
}

// except lists the topics that are not running. It forgets those whose bundle has
// stopped, since they may have run elsewhere.
func (s *resting) except(running map[names.Topic]*reports, node string, runs func(kit.PID) bool) []Topic {
	s.mu.Lock()
	defer s.mu.Unlock()
	found := make([]Topic, 0, len(s.topics)+len(running))
	for name, f := range s.topics {
		switch {
		case running[name] != nil, f.bundle.IsZero():
		case runs(f.bundle):
			t := newTopic(name, node, Figures{In: f.in, StorageSize: f.size, ArchivedSize: f.archived}, len(f.subscriptions))
			for _, sub := range f.subscriptions {
				t.addSubscription(sub)
			}
			found = append(found, t)
		default:
			delete(s.topics, name)
		}
	}
	return found
}
