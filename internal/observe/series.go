package observe

import (
	"maps"
	"slices"
)

const (
	// subscriptionsPerTopic, times the limit of topics, is the most subscriptions
	// that have series of their own.
	subscriptionsPerTopic = 4
	// maxNamespaces is the most that have a series for their further topics. The
	// rest share the one whose namespace is empty.
	maxNamespaces = 1000
)

// slots give out a limited number of places. A holder keeps its place for as long
// as it is there in every round, so that no series comes and goes.
type slots[K comparable] struct {
	limit int
	held  map[K]bool
}

// assign gives free places to the first of those present that have none.
func (s *slots[K]) assign(present []K) {
	kept := map[K]bool{}
	for _, k := range present {
		if s.held[k] {
			kept[k] = true
		}
	}
	for _, k := range present {
		if len(kept) < s.limit {
			kept[k] = true
		}
	}
	s.held = kept
}

type subscriptionKey struct{ topic, name string }

// A folder bounds the series of topics. Those past its limit are added up by namespace.
type folder struct {
	topics, namespaces slots[string]
	subscriptions      slots[subscriptionKey]
	// seen holds each topic's totals of the last round, and sums what each
	// namespace's folded topics have added. A plain sum would fall, and read as a
	// counter's reset, whenever one of them left.
	seen map[string]Figures
	sums map[string]Figures
}

// A row is the figures of a topic, or if Name is empty of a namespace's others.
type row struct {
	Topic
	subscriptions int // also those that have no series
}

func newFolder(maxTopics int) *folder {
	return &folder{
		topics: slots[string]{limit: maxTopics}, namespaces: slots[string]{limit: maxNamespaces},
		subscriptions: slots[subscriptionKey]{limit: subscriptionsPerTopic * maxTopics},
	}
}

func (f *folder) assign(topics []Topic) {
	var (
		all, namespaces []string
		subscriptions   []subscriptionKey
	)
	for _, t := range topics {
		all = append(all, t.Name)
	}
	f.topics.assign(all)
	for _, t := range topics {
		if !f.topics.held[t.Name] {
			namespaces = append(namespaces, t.Namespace)
			continue
		}
		for _, sub := range t.Subscriptions {
			subscriptions = append(subscriptions, subscriptionKey{t.Name, sub.Name})
		}
	}
	f.namespaces.assign(namespaces)
	f.subscriptions.assign(subscriptions)
}

func (f *folder) fold(topics []Topic) (rows []row) {
	f.assign(topics)
	seen, others := make(map[string]Figures, len(topics)), map[string]*row{}
	for _, t := range topics {
		seen[t.Name] = t.Figures
		if f.topics.held[t.Name] {
			own := row{t, len(t.Subscriptions)}
			own.Subscriptions = slices.DeleteFunc(slices.Clone(t.Subscriptions), func(sub Subscription) bool {
				return !f.subscriptions.held[subscriptionKey{t.Name, sub.Name}]
			})
			rows = append(rows, own)
			continue
		}
		if !f.namespaces.held[t.Namespace] {
			t.Namespace = ""
		}
		sum := others[t.Namespace]
		if sum == nil {
			before := f.sums[t.Namespace]
			sum = &row{Topic: Topic{Namespace: t.Namespace, Figures: Figures{In: before.In.totals(), Out: before.Out.totals()}}}
			others[t.Namespace] = sum
		}
		t.In, t.Out = t.In.since(f.seen[t.Name].In), t.Out.since(f.seen[t.Name].Out)
		sum.add(t.Figures)
		sum.addReplication(t.Replication)
		sum.subscriptions += len(t.Subscriptions)
	}
	f.seen, f.sums = seen, map[string]Figures{}
	for _, namespace := range slices.Sorted(maps.Keys(others)) {
		f.sums[namespace], rows = others[namespace].Figures, append(rows, *others[namespace])
	}
	return rows
}

func (f Flow) totals() Flow { return Flow{Messages: f.Messages, Bytes: f.Bytes} }

// since leaves of the totals what has come after before. Totals that have fallen
// have started again.
func (f Flow) since(before Flow) Flow {
	if f.Messages >= before.Messages && f.Bytes >= before.Bytes {
		f.Messages, f.Bytes = f.Messages-before.Messages, f.Bytes-before.Bytes
	}
	return f
}
