package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/test/rig"
)

// oddNames holds those that a careless decoder would take for each other.
var oddNames = []string{
	"a b", "a+b", "a%20b", "a%2Bb", "a%2Fb", "100%", "A b", " a b ", "a?b#c", "a;b=c&d", `a\b`, "a:b", "...", "{topic}",
	"zamówienia-注文-🛒", "\u00e9", "e\u0301", "stats", "partitions", "subscription", strings.Repeat("x", names.MaxName),
}

// works checks every call on a subscription that holds number n alone.
func (f fixture) works(topic, subscription string, n int) {
	f.t.Helper()
	c := f.consumer(pulsar.ConsumerOptions{Topic: "persistent://public/default/" + topic, SubscriptionName: subscription})
	f.ack(c, f.expect(c, n)...)
	c.Close()
	require.Contains(f.t, rig.Get[[]string](f.Clients, path(topic)+"/subscriptions"), subscription)
	require.Contains(f.t, f.internals(topic).Cursors, subscription)
	f.Do(http.MethodPost, subscriptionPath(topic, subscription)+"/resetcursor/0", nil)
	require.Positive(f.t, f.stats(topic).Subscriptions[subscription].MsgBacklog)
	f.Do(http.MethodDelete, subscriptionPath(topic, subscription), nil)
	require.NotContains(f.t, f.stats(topic).Subscriptions, subscription)
}

func TestOddTopicNamesWorkInEveryCall(t *testing.T) {
	f := start(t)
	var full []string
	for n, name := range oddNames {
		full = append(full, "persistent://public/default/"+name)
		f.Do(http.MethodPut, path(name), nil)
		f.createSubscription(name, billing)
		p := f.producer(pulsar.ProducerOptions{Topic: full[n]})
		f.send(p, n)
		p.Close()
	}

	f.Restart()
	require.ElementsMatch(t, full, f.topics())
	for n, name := range oddNames {
		f.works(name, billing, n)
		require.NotEmpty(t, f.actors(full[n]), name)
		f.Do(http.MethodGet, strings.Replace(path(name), "/admin/v2", "/lookup/v2/topic", 1), nil)
		f.Do(http.MethodPut, path(name)+"/unload", nil)
		f.Do(http.MethodDelete, path(name), nil)
		f.Do(http.MethodPut, path(name)+"/partitions", 2)
		f.Do(http.MethodGet, path(name+"-partition-1")+"/stats", nil)
		f.Do(http.MethodDelete, path(name)+"/partitions", nil)
	}
	require.Empty(t, f.topics())
}

func TestOddSubscriptionNamesWorkInEveryCall(t *testing.T) {
	f := start(t)
	odd, p := append([]string{"a/b", "/a", "a/", "a//b", "../a", "a/resetcursor"}, oddNames...), f.producer(pulsar.ProducerOptions{})
	for n, name := range odd {
		f.createSubscription(orders, name)
		f.send(p, n)
	}

	f.Restart()
	for n, name := range odd {
		f.works(orders, name, n)
	}
}

func TestUnusableNamesAreRefusedAtCreation(t *testing.T) {
	f := start(t)
	client := f.Client()
	for _, name := range []string{"a\nb", "a\x00b", "\xff", "a/b", "t-partition-0", "t-partition-01", strings.Repeat("x", names.MaxName+1)} {
		require.Contains(t, []int{http.StatusPreconditionFailed, http.StatusNotFound}, f.status(http.MethodPut, path(name)), "%q", name)
		_, err := client.CreateProducer(pulsar.ProducerOptions{Topic: "persistent://public/default/" + name})
		require.Error(t, err, "%q", name)
	}
	require.Empty(t, f.topics())

	f.Do(http.MethodPut, path(orders), nil)
	for _, name := range []string{"a\nb", ".", "..", "/", strings.Repeat("x", names.MaxName+1)} {
		_, err := client.Subscribe(pulsar.ConsumerOptions{Topic: orders, SubscriptionName: name})
		require.ErrorContains(t, err, "bytes of UTF-8", "%q", name)
	}
	require.Empty(t, f.stats(orders).Subscriptions)
}
