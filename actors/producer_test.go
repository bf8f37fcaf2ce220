package actors_test

import (
	"context"
	"errors"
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
