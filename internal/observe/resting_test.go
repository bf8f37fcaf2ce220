package observe

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/topics"
)

func TestTheLargestBacklogsOfStoppedTopicsAreKept(t *testing.T) {
	const limit, large = 20, 1000
	s := resting{limit: limit, topics: map[names.Topic]*lastFigures{}}
	for i := range 10 * limit {
		name, backlog := names.Topic{Domain: names.Persistent, Namespace: names.Default, Local: strconv.Itoa(i)}, int64(1+i%3)
		if i%limit == 0 {
			backlog = large
		}
		s.subscriptionStopped(dispatchers.Report{Topic: name, Subscription: "billing", Durable: true, Backlog: backlog})
		s.topicStopped(topics.Report{Name: name, Bundle: kit.PID{ID: "bundle"}, Subscriptions: []string{"billing"}, Entries: backlog})
		require.LessOrEqual(t, len(s.topics), limit)
		require.GreaterOrEqual(t, len(s.topics), min(i+1, limit*4/5))
	}
	kept := 0
	for _, topic := range s.except(nil, "a", func(kit.PID) bool { return true }) {
		if topic.Backlog == large {
			kept++
		}
	}
	require.Equal(t, 10, kept)
}

func TestAStoppedTopicKeepsTheFiguresThatItHad(t *testing.T) {
	name := names.Topic{Domain: names.Persistent, Namespace: names.Default, Local: "orders"}
	running := reports{
		topic:         topics.Report{Name: name, Bundle: kit.PID{ID: "bundle"}, Entries: 9, Size: 900, Archived: 600},
		subscriptions: map[string]dispatchers.Report{},
	}
	s := resting{limit: 1, topics: map[names.Topic]*lastFigures{}}
	for _, sub := range []string{"billing", names.Replicator("west")} {
		running.topic.Subscriptions = append(running.topic.Subscriptions, sub)
		running.subscriptions[sub] = dispatchers.Report{Topic: name, Subscription: sub, Durable: true, Backlog: 4}
		s.subscriptionStopped(running.subscriptions[sub])
	}
	s.topicStopped(running.topic)

	want := running.figures("a")
	want.Running = false
	require.Equal(t, Figures{Backlog: 4, StorageSize: 900, ArchivedSize: 600}, want.Figures)
	require.Equal(t, []Topic{want}, s.except(nil, "a", func(kit.PID) bool { return true }))
}
