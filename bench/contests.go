package main

import (
	"context"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
)

const (
	// defaultCases are those that have a target.
	defaultCases = "node,cluster,unbatched,latency,crowd,stalled"
	// A run of steadySpan or more also reports its second half, by when Pebble is compacting.
	steadySpan = 30 * time.Second
)

// A contest is one job for several contenders, and makes one table.
type contest struct {
	name, title string
	job         job
	contenders  []contender
	// againstFirst sets each contender against the first, and not the first against each.
	againstFirst bool
}

// A contender is a system with its settings.
type contender struct {
	name, title string
	measure     func(context.Context, job) (sample, error)
}

func brokerContender(name, title string, b broker) contender {
	return contender{name, title, func(ctx context.Context, j job) (sample, error) { return measure(ctx, b, j) }}
}

func diskContender(name, title string, group int) contender {
	return contender{name, title, func(ctx context.Context, j job) (sample, error) { return appendAndSync(ctx, j, group) }}
}

// crowdContender is Geminga with 100 unbatched producers, and consumers of its own kind.
func crowdContender(o options, name, title string, kind pulsar.SubscriptionType, stalled bool) contender {
	return contender{"geminga-" + name, title, func(ctx context.Context, j job) (sample, error) {
		j.producers, j.keys, j.subscription, j.stalled = 100, 1000, kind, stalled
		if kind != pulsar.Exclusive {
			j.consumers = 20
		}
		return measure(ctx, geminga{binary: o.geminga}, j)
	}}
}

func contests(o options) []contest {
	var (
		batched     = brokerContender("geminga", "Geminga, fsync", geminga{binary: o.geminga, batching: true})
		unbatched   = brokerContender("geminga-unbatched", "Geminga, fsync, unbatched", geminga{binary: o.geminga})
		nats        = brokerContender("jetstream", "JetStream, no fsync", jetStream{binary: o.natsServer})
		natsSync    = brokerContender("jetstream-fsync", "JetStream, fsync", jetStream{binary: o.natsServer, fsync: true})
		natsBatched = brokerContender("jetstream-batched", "JetStream, no fsync, batches and ack-all", jetStream{binary: o.natsServer, batching: true})
		natsBoth    = brokerContender("jetstream-fsync-batched", "JetStream, fsync, batches and ack-all", jetStream{binary: o.natsServer, fsync: true, batching: true})
		rabbit      = brokerContender(rabbitName, "RabbitMQ quorum queue, fsync", rabbitMQ{binary: o.rabbitMQ})
		diskEach    = diskContender("disk", "The disk, an fsync for each", 1)
		diskGrouped = diskContender("disk-grouped", "The disk, an fsync for 1,000", diskGroup)
		exclusive   = crowdContender(o, "exclusive", "Exclusive, 1 consumer", pulsar.Exclusive, false)
		shared      = crowdContender(o, "shared", "Shared, 20 consumers", pulsar.Shared, false)
		keyShared   = crowdContender(o, "key-shared", "Key_Shared, 20 consumers", pulsar.KeyShared, false)
		stalled     = crowdContender(o, "stalled", "Key_Shared, 1 of 20 stalled", pulsar.KeyShared, true)
	)
	flood := func(nodes, size int, spans time.Duration) job {
		return job{nodes: nodes, size: size, window: o.window, span: spans * o.span, producers: 1, consumers: 1}
	}
	paced := flood(1, 1024, 2)
	paced.pace = time.Millisecond
	const rest = 2 * time.Second // lets a server finish starting

	return []contest{
		{"node-1k", "One node, 1 KB", flood(1, 1024, 1), []contender{batched, nats, natsBatched, natsSync, diskEach, diskGrouped}, false},
		{"node-100", "One node, 100 B", flood(1, 100, 1), []contender{batched, unbatched, nats, natsBatched, natsSync, rabbit, diskGrouped}, false},
		{"cluster-1k", "Three nodes, 1 KB", flood(clusterSize, 1024, 1), []contender{batched, natsSync, natsBoth}, false},
		{"cluster-100", "Three nodes, 100 B", flood(clusterSize, 100, 1), []contender{batched, natsSync, natsBoth}, false},
		{"unbatched", "One node, 1 KB, client batching off", flood(1, 1024, 1), []contender{unbatched, rabbit, nats, batched}, false},
		{"latency", "One node, 1 KB, 1,000 messages a second", paced, []contender{unbatched, natsSync, diskEach}, false},
		{"crowd", "100 unbatched producers, 1 KB", flood(1, 1024, 1), []contender{exclusive, shared, keyShared}, true},
		{"stalled", "100 unbatched producers, 1 KB, a stalled consumer", flood(1, 1024, 2), []contender{keyShared, stalled}, true},
		{"steady", "One node, 1 KB, a long run", flood(1, 1024, 20), []contender{batched, nats}, false},
		{"footprint-1", "One idle node", job{nodes: 1, idle: rest}, []contender{batched, nats, rabbit}, false},
		{"footprint-3", "Three idle nodes", job{nodes: clusterSize, idle: rest}, []contender{batched, nats}, false},
	}
}
