package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/config"
)

func TestIdleTopicsStopEarlyPastTheirShareOfMemory(t *testing.T) {
	// Their share of this memory holds 128 topics that have one subscription.
	const fit, topics = 128, 160
	f := start(t, func(c *config.Config) { c.Node.Memory, c.Broker.IdleTopicTimeout = 64*config.MiB, time.Hour })
	f.createSubscription(orders, billing)
	p := f.producer(pulsar.ProducerOptions{})
	f.send(p, 1)
	p.Close()
	f.Producer(pulsar.ProducerOptions{Topic: "busy"})
	busy := f.actors("persistent://public/default/busy")
	require.Len(t, busy, 1)

	for i := range topics {
		f.createSubscription(fmt.Sprint("idle-", i), billing)
	}
	f.untilIdle("persistent://public/default/orders")
	f.until("only those that fit run, and the busy one", func() bool { return f.Scrape().Sum("geminga_actors", "kind", "topic") <= fit+1 })
	require.NotEmpty(t, f.actors(fmt.Sprint("persistent://public/default/idle-", topics-1)))
	require.Equal(t, busy, f.actors("persistent://public/default/busy"))
	f.expect(f.consumer(pulsar.ConsumerOptions{}), 1)
}
