package observe

import (
	"maps"
	"slices"

	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/meter"
	"github.com/geminga-mq/geminga/internal/names"
)

// A Flow is traffic: its totals since the actor started, and its rates per second.
type Flow struct {
	Messages int64   `json:"messages"`
	Bytes    int64   `json:"bytes"`
	Rate     float64 `json:"rate"`
	ByteRate float64 `json:"byte_rate"`
}

func flowOf(r meter.Reading, running bool) Flow {
	if !running {
		return Flow{Messages: r.Messages, Bytes: r.Bytes}
	}
	return Flow{r.Messages, r.Bytes, r.MessageRate, r.ByteRate}
}

func (f *Flow) add(other Flow) {
	*f = Flow{f.Messages + other.Messages, f.Bytes + other.Bytes, f.Rate + other.Rate, f.ByteRate + other.ByteRate}
}

// Figures are what adds up over topics.
type Figures struct {
	In        Flow `json:"in"`
	Out       Flow `json:"out"`
	Producers int  `json:"producers"`
	Consumers int  `json:"consumers"`
	// Backlog counts entries, once for each subscription that has not acked them.
	Backlog     int64 `json:"backlog"`
	StorageSize int64 `json:"storage_size"`
	// ArchivedSize is the part of StorageSize that is in the archive.
	ArchivedSize int64 `json:"archived_size"`
}

func (f *Figures) add(other Figures) {
	f.In.add(other.In)
	f.Out.add(other.Out)
	f.Producers, f.Consumers = f.Producers+other.Producers, f.Consumers+other.Consumers
	f.Backlog, f.StorageSize = f.Backlog+other.Backlog, f.StorageSize+other.StorageSize
	f.ArchivedSize += other.ArchivedSize
}

// A Topic has only its names unless some node has figures for it.
type Topic struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Node      string `json:"node"`
	Running   bool   `json:"running"`
	Figures
	Subscriptions []Subscription `json:"subscriptions"`
	Replication   []Replication  `json:"replication,omitempty"`
}

// A Subscription counts its Backlog and Delayed in entries, and Unacked in messages.
type Subscription struct {
	Name           string           `json:"name"`
	Type           dispatchers.Type `json:"type"`
	Consumers      int              `json:"consumers"`
	Backlog        int64            `json:"backlog"`
	Delayed        int64            `json:"delayed"`
	Unacked        int64            `json:"unacked"`
	Blocked        bool             `json:"blocked"`
	Out            Flow             `json:"out"`
	RedeliveryRate float64          `json:"redelivery_rate"`
}

// NodeTotals add up one node's topics.
type NodeTotals struct {
	Node string `json:"node"`
	// Topics counts those that run.
	Topics int `json:"topics"`
	Figures
}

func (n *NodeTotals) add(t Topic) {
	if n.Figures.add(t.Figures); t.Running {
		n.Topics++
	}
}

func newTopic(name names.Topic, node string, own Figures, subscriptions int) Topic {
	return Topic{Name: name.String(), Namespace: name.Namespace.String(), Node: node, Figures: own, Subscriptions: make([]Subscription, 0, subscriptions)}
}

func (t *Topic) addSubscription(sub Subscription) {
	t.Subscriptions = append(t.Subscriptions, sub)
	t.add(Figures{Out: sub.Out, Consumers: sub.Consumers, Backlog: sub.Backlog})
}

func subscriptionOf(d dispatchers.Report, running bool) Subscription {
	return Subscription{
		Name: d.Subscription, Type: d.Type, Consumers: d.Consumers, Backlog: d.Backlog, Delayed: d.Delayed, Unacked: d.Unacked, Blocked: d.Throttled,
		Out: flowOf(d.Out, running), RedeliveryRate: flowOf(d.Redelivered, running).Rate,
	}
}

// figures are those of a topic that runs.
func (r *reports) figures(node string) Topic {
	t := newTopic(r.topic.Name, node, Figures{In: flowOf(r.topic.In, true), Producers: r.topic.Producers, StorageSize: r.topic.Size, ArchivedSize: r.topic.Archived}, len(r.subscriptions))
	t.Running, t.Replication = true, replicationOf(r.topic.Replication)
	for _, name := range slices.Sorted(maps.Keys(r.subscriptions)) {
		if _, kept := names.ReplicatorOf(name); !kept {
			t.addSubscription(subscriptionOf(r.subscriptions[name], true))
		}
	}
	return t
}
