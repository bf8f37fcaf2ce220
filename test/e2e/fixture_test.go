package e2e

import (
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsaradmin/pkg/utils"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/test/rig"
)

// The topic and subscription of a test that needs only one.
const (
	orders  = "orders"
	billing = "billing"
)

type fixture struct {
	*rig.Node
	t *testing.T
}

// start makes t parallel and gives it a node.
func start(t *testing.T, adjust ...func(*config.Config)) fixture {
	t.Helper()
	t.Parallel()
	return fixture{rig.Start(t, adjust...), t}
}

func deduplicating(c *config.Config) { c.Broker.Deduplication = true }

func sweepingOften(c *config.Config) { c.Broker.SweepInterval = 20 * time.Millisecond }

func idlingSoon(c *config.Config) { c.Broker.IdleTopicTimeout = 50 * time.Millisecond }

func ledgersOf(entries int) func(*config.Config) {
	return func(c *config.Config) { c.Broker.Ledger.MaxEntries = entries }
}

// until polls on the test's goroutine, so that done may fail the test.
func (f fixture) until(what string, done func() bool) {
	f.t.Helper()
	for deadline := time.Now().Add(rig.Patience); !done(); time.Sleep(5 * time.Millisecond) {
		require.True(f.t, time.Now().Before(deadline), "waited in vain until %s", what)
	}
}

func path(topic string) string { return "/admin/v2/persistent/public/default/" + url.PathEscape(topic) }

func subscriptionPath(topic, name string) string {
	return path(topic) + "/subscription/" + url.PathEscape(name)
}

func (f fixture) createSubscription(topic, name string) {
	f.t.Helper()
	f.Do(http.MethodPut, subscriptionPath(topic, name), nil)
}

func (f fixture) status(method, path string) int {
	f.t.Helper()
	status, _ := f.Call(method, path, nil)
	return status
}

func (f fixture) stats(topic string) utils.TopicStats {
	f.t.Helper()
	return f.statsAt(path(topic))
}

func (f fixture) statsAt(path string) utils.TopicStats {
	f.t.Helper()
	return rig.Get[utils.TopicStats](f.Clients, path+"/stats")
}

func (f fixture) billing() utils.SubscriptionStats {
	f.t.Helper()
	stats := f.stats(orders)
	require.Contains(f.t, stats.Subscriptions, billing)
	return stats.Subscriptions[billing]
}

func (f fixture) internals(topic string) utils.PersistentTopicInternalStats {
	f.t.Helper()
	return rig.Get[utils.PersistentTopicInternalStats](f.Clients, path(topic)+"/internalStats")
}

// ledgers returns the number of entries in each ledger of orders.
func (f fixture) ledgers() (entries []int) {
	f.t.Helper()
	for _, ledger := range f.internals(orders).Ledgers {
		entries = append(entries, int(ledger.Entries))
	}
	return entries
}

type actor struct {
	ID, Kind, Parent, State string
	Restarts                int
}

// actors lists those of a topic, or all. Unlike stats, it starts none.
func (f fixture) actors(topic string) []actor {
	f.t.Helper()
	return rig.Get[struct{ Actors []actor }](f.Clients, "/api/v1/actors?topic="+url.QueryEscape(topic)).Actors
}

func (f fixture) untilIdle(topic string) {
	f.t.Helper()
	f.until("the topic's actors have stopped", func() bool { return len(f.actors(topic)) == 0 })
}
