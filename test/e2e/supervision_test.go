package e2e

import (
	"context"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// traffic sends numbers to a topic and consumes them, in the background. It
// fails the test on a gap.
type traffic struct {
	fixture
	topic       string
	sent, acked atomic.Int64
	stopSending func()
}

func (f fixture) traffic(topic string) *traffic {
	tr := &traffic{fixture: f, topic: topic}
	c, p := f.consumer(pulsar.ConsumerOptions{Topic: topic}), &resender{url: f.URL, topic: topic}
	f.t.Cleanup(p.close)
	tr.stopSending = f.repeat(func(context.Context) {
		assert.NoError(f.t, p.send(int(tr.sent.Load())))
		tr.sent.Add(1)
	})
	var seen int
	f.repeat(func(ctx context.Context) {
		msg, err := c.Receive(ctx)
		if err != nil {
			return
		}
		n := number(msg.Payload())
		assert.LessOrEqual(f.t, n, seen, "a message was skipped")
		seen = max(seen, n+1)
		// An ack that fails is made good by the next, or by the redelivery.
		if c.AckCumulative(msg) == nil {
			tr.acked.Store(max(tr.acked.Load(), int64(n+1)))
		}
	})
	return tr
}

// flows waits until a message that is not yet sent has been acked.
func (tr *traffic) flows() {
	tr.t.Helper()
	goal := tr.sent.Load() + 10
	tr.until("messages flow on "+tr.topic, func() bool { return tr.t.Failed() || tr.acked.Load() >= goal })
}

// drains checks that each send was stored once, and is acked.
func (tr *traffic) drains() {
	tr.t.Helper()
	tr.stopSending()
	tr.until(tr.topic+" is drained", func() bool { return tr.t.Failed() || tr.acked.Load() == tr.sent.Load() })
	require.Zero(tr.t, tr.stats(tr.topic).Subscriptions[billing].MsgBacklog)
	require.Equal(tr.t, tr.sent.Load(), tr.internals(tr.topic).EntriesAddedCounter)
}

// serving finds the actor of a kind that a topic relies on.
func (f fixture) serving(topic, kind string) actor {
	f.t.Helper()
	list, match := f.actors(topic), func(a actor) bool { return a.Kind == kind }
	switch kind {
	case "bundle":
		parent := f.serving(topic, "topic").Parent
		list, match = f.actors(""), func(a actor) bool { return a.ID == parent }
	case "catalog", "placement", "gateway":
		list = f.actors("")
	}
	i := slices.IndexFunc(list, match)
	require.GreaterOrEqual(f.t, i, 0, "%s has no %s", topic, kind)
	return list[i]
}

func (f fixture) restartActor(old actor) {
	f.t.Helper()
	f.Do(http.MethodPost, "/api/v1/actors/restart", map[string]string{"id": old.ID})
	f.until("the actor is rebuilt", func() bool {
		return slices.ContainsFunc(f.actors(""), func(a actor) bool {
			return a.ID == old.ID && a.Restarts == old.Restarts+1 && a.State == "running"
		})
	})
}

func TestAFailedActorLosesNothingAndDisturbsNoOtherTopic(t *testing.T) {
	for _, kind := range []string{"topic", "cursor", "dispatcher", "bundle", "catalog"} {
		t.Run(kind, func(t *testing.T) {
			f := start(t, deduplicating, ledgersOf(20), sweepingOften)
			victim, bystander := f.traffic(orders), f.traffic("invoices")
			victim.flows()
			bystander.flows()
			require.NotEqual(t, f.serving(orders, "bundle"), f.serving("invoices", "bundle"))
			actors, before := f.actors("invoices"), f.stats("invoices")

			for range 3 {
				f.restartActor(f.serving(orders, kind))
				victim.flows()
				bystander.flows()
			}
			victim.drains()
			bystander.drains()
			after := f.stats("invoices")
			require.Equal(t, actors, f.actors("invoices"))
			require.Equal(t, before.Publishers[0].ConnectedSince, after.Publishers[0].ConnectedSince)
			require.Equal(t, after.MsgCounterIn, after.MsgCounterOut)
			f.Do(http.MethodPut, path("created-afterwards"), nil)
		})
	}
}

func TestTrafficOutlasts(t *testing.T) {
	for name, disturb := range map[string]func(fixture){
		"an unload":          func(f fixture) { f.Do(http.MethodPut, path(orders)+"/unload", nil) },
		"a restart":          func(f fixture) { f.Restart() },
		"a failed placement": func(f fixture) { f.restartActor(f.serving(orders, "placement")) },
		"a failed gateway":   func(f fixture) { f.restartActor(f.serving(orders, "gateway")) },
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, deduplicating, ledgersOf(20), sweepingOften)
			tr := f.traffic(orders)
			for range 3 {
				tr.flows()
				disturb(f)
			}
			tr.flows()
			tr.drains()
		})
	}
}
