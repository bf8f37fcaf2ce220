package actors_test

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/geminga-mq/geminga/actors"
	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/test/rig"
)

// Deduplication drops a message that a later one overtook, and confirms it.
func TestConcurrentSendsAndDeadLettersSurviveDeduplication(t *testing.T) {
	t.Parallel()
	const senders, each = 64, 50
	f := &fixture{Node: rig.Start(t, func(c *config.Config) { c.Broker.Deduplication = true }), t: t, metrics: prometheus.NewRegistry()}
	f.sys = f.connect()
	f.subscribe("plain", "c").Close()
	f.subscribe("avro", "c").Close()
	plain, avro := actors.NewProducer[int](f.sys, "plain"), actors.NewProducer[reading](f.sys, "avro")
	var group errgroup.Group
	for sender := range senders {
		group.Go(func() (err error) {
			for i := 0; i < each && err == nil; i++ {
				key := strconv.Itoa(sender)
				err = errors.Join(plain.Send(t.Context(), key, i), avro.Send(t.Context(), key, reading{}))
			}
			return err
		})
	}
	require.NoError(t, group.Wait())
	stored := func(topic string) int {
		return rig.Get[struct{ MsgInCounter int }](f.Clients, "/admin/v2/persistent/public/default/"+topic+"/stats").MsgInCounter
	}
	require.Equal(t, senders*each, stored("plain"))
	require.Equal(t, senders*each, stored("avro"))

	f.run(actors.Consumer("c", actors.Concurrency(senders), actors.Handle("plain", func(context.Context, actors.Message[int]) error {
		return actors.Permanent(errors.New("no"))
	})))
	until(t, func() bool { return f.subscriptions("plain")["c"].MsgBacklog == 0 })
	require.Equal(t, senders*each, stored("plain-c-DLQ"))
}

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
