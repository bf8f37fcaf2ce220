package observe

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/topics"
)

const (
	// surveyTime is how long a survey waits for actors that are busy.
	surveyTime = 3 * time.Second
	// A survey is reused for reuseFactor times as long as it took, and at most for
	// maxReuse. However many are looking, they then cost a small share of a core.
	reuseFactor = 20
	maxReuse    = 5 * time.Second
)

// A surveyor gathers the figures of this node's topics.
type surveyor struct {
	system *kit.System
	node   string

	taking     sync.Mutex
	last       survey
	staleAfter time.Time

	resting resting
}

type reports struct {
	topic         topics.Report
	subscriptions map[string]dispatchers.Report
}

// A survey is one node's topics at one moment, by name. It never changes.
type survey struct {
	topics []Topic
	totals NodeTotals
}

func newSurveyor(system *kit.System, node string) *surveyor {
	s := &surveyor{system: system, node: node, resting: resting{limit: maxResting, topics: map[names.Topic]*lastFigures{}}}
	system.OnStop(s.resting.remember)
	return s
}

func reportsOf(all map[names.Topic]*reports, topic names.Topic) *reports {
	if all[topic] == nil {
		all[topic] = &reports{subscriptions: map[string]dispatchers.Report{}}
	}
	return all[topic]
}

func (s *surveyor) take(ctx context.Context) survey {
	s.taking.Lock()
	defer s.taking.Unlock()
	if began := time.Now(); !began.Before(s.staleAfter) {
		s.last = s.gather(ctx)
		s.staleAfter = time.Now().Add(min(reuseFactor*time.Since(began), maxReuse))
	}
	return s.last
}

func (s *surveyor) gather(ctx context.Context) survey {
	ctx, cancel := context.WithTimeout(ctx, surveyTime)
	defer cancel()
	running := map[names.Topic]*reports{}
	var asks sync.WaitGroup
	var subscriptions []dispatchers.Report
	asks.Go(func() { subscriptions = kit.Survey[dispatchers.Report](ctx, s.system) })
	for _, r := range kit.Survey[topics.Report](ctx, s.system) {
		reportsOf(running, r.Name).topic = r
	}
	asks.Wait()
	for _, r := range subscriptions {
		if known := running[r.Topic]; known != nil {
			known.subscriptions[r.Subscription] = r
		}
	}
	found := survey{topics: s.resting.except(running, s.node, s.system.Runs), totals: NodeTotals{Node: s.node}}
	for _, r := range running {
		found.topics = append(found.topics, r.figures(s.node))
	}
	slices.SortFunc(found.topics, func(a, b Topic) int { return cmp.Compare(a.Name, b.Name) })
	for _, t := range found.topics {
		found.totals.add(t)
	}
	return found
}
