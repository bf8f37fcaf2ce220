package simulation

import (
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/geminga-mq/geminga/cluster"
	"github.com/geminga-mq/geminga/internal/mesh"
	"github.com/geminga-mq/geminga/persistence"
)

// requestTime is how long all but an append wait for their answers.
const requestTime = 2 * time.Second

// A bus is a process's connection to the fake of NATS.
type bus struct {
	// Bus is nil. What is left to it concerns JetStream's own replicas, and would panic.
	cluster.Bus
	life   *life
	server string
	open   context.Context
	close  context.CancelFunc
}

type listener struct {
	subject string
	hear    func([]byte)
	queue   queue
}

// Connect implements cluster.Network.
func (l *life) Connect(cfg mesh.NATSConfig) (cluster.Bus, error) {
	b := &bus{life: l, server: cfg.Name}
	b.open, b.close = context.WithCancel(context.Background())
	return b, nil
}

func (b *bus) Publish(subject string, data []byte) error {
	for _, n := range b.life.world.nodes {
		if to := n.life; to != nil && n != b.life.node {
			b.life.send(n.name, heartbeats, func() {
				for _, l := range to.listeners {
					if l.subject == subject {
						l.queue.put(func() { l.hear(data) })
					}
				}
			})
		}
	}
	return nil
}

func (b *bus) Listen(subject string, hear func([]byte)) error {
	b.life.listeners = append(b.life.listeners, listener{subject, hear, b.life.newQueue(b.open)})
	return nil
}

// request has the logs' host run serve: never, once or twice, and perhaps long
// after the answer has been given up on.
func request[T any](ctx context.Context, b *bus, out, back cargo, limit time.Duration, serve func() (T, error)) (none T, _ error) {
	type answer struct {
		value T
		err   error
	}
	if ctx.Err() != nil {
		return none, ctx.Err()
	}
	answered := make(chan answer, 4)
	b.life.send(logHost, out, func() {
		value, err := serve()
		b.life.world.network.send(route{logHost, b.life.name}, back, func() { answered <- answer{value, err} })
	})
	select {
	case a := <-answered:
		return a.value, a.err
	case <-ctx.Done():
		return none, ctx.Err()
	case <-time.After(limit):
		return none, context.DeadlineExceeded
	}
}

func (b *bus) Log(name string) cluster.Log { return remoteLog{b, name} }

func (b *bus) LogNames(ctx context.Context) ([]string, error) {
	return request(ctx, b, requests, requests, requestTime, func() ([]string, error) {
		return slices.Collect(maps.Keys(b.life.world.logs)), nil
	})
}

func (b *bus) LogStates(ctx context.Context) (states []persistence.LogState, err error) {
	names, err := b.LogNames(ctx)
	for _, name := range names {
		states = append(states, persistence.LogState{Name: name, Replicas: replicas})
	}
	return states, err
}

func (b *bus) Leads(name string) bool {
	l := b.life.world.logs[name]
	return l != nil && l.leader == b.server
}

func (b *bus) Close() { b.close() }

func (*bus) MaxPayload() int64                          { return math.MaxInt64 }
func (*bus) Embedded() bool                             { return true }
func (*bus) Fault() error                               { return nil }
func (*bus) StepDown([]string)                          {}
func (*bus) RemoveServer(context.Context, string) error { return nil }
