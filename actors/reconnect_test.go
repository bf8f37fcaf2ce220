// The Go client has data races of its own when a producer reconnects, as these tests make one do.

//go:build !race

package actors_test

import (
	"context"
	"errors"
	"net/http"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/actors"
	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/test/rig"
)

// The client closes a producer for good once its topic is not found.
func TestAProducerOutlivesItsTopic(t *testing.T) {
	t.Parallel()
	const path = "/admin/v2/persistent/public/default/out"
	logged := make(chan string, 1)
	f := &fixture{Node: rig.Start(t, func(c *config.Config) { c.Broker.AutoCreateTopics = false }), t: t, metrics: prometheus.NewRegistry()}
	f.sys = f.connect(actors.WithLogger(watchLog("Topic not found, stop reconnecting", logged)))
	f.Do(http.MethodPut, path, nil)
	f.send("out", "k", "before")
	f.Do(http.MethodDelete, path+"?force=true", nil)
	take(t, logged)

	f.Do(http.MethodPut, path, nil)
	received := f.read("out")
	producer := actors.NewProducer[string](f.sys, "out")
	until(t, func() bool { return producer.Send(t.Context(), "k", "after") == nil })
	require.Equal(t, "after", string(take(t, received).Payload()))
}

// A producer that reconnects creates the topic anew, but not the subscription that keeps its messages.
func TestDeadLettersAreKeptAfterTheirTopicWasDeleted(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.run(actors.Consumer("c", actors.Handle("in", func(context.Context, actors.Message[string]) error {
		return actors.Permanent(errors.New("no"))
	})))
	bury := func(value string) {
		f.send("in", "k", value)
		until(t, func() bool { s, ok := f.subscriptions("in")["c"]; return ok && s.MsgBacklog == 0 })
		require.Equal(t, 1, f.subscriptions("in-c-DLQ")["dead-letters"].MsgBacklog)
	}
	bury("before")
	f.Do(http.MethodDelete, "/admin/v2/persistent/public/default/in-c-DLQ?force=true", nil)
	bury("after")
}
