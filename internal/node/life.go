package node

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/geminga-mq/geminga/cluster"
	"github.com/geminga-mq/geminga/internal/admin"
	"github.com/geminga-mq/geminga/internal/broker"
	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/gateway"
	"github.com/geminga-mq/geminga/internal/identity"
	"github.com/geminga-mq/geminga/internal/version"
	"github.com/geminga-mq/geminga/internal/workers"
	"github.com/geminga-mq/geminga/persistence"
)

// stopTimeout bounds the wait for each kind of client when the node stops.
const stopTimeout = 10 * time.Second

// A life is a node from the opening of its store to the closing.
type life struct {
	cfg       config.Config
	log       *slog.Logger
	balancers Balancers
	// renew ends spent. It is nil unless other nodes keep what this one does.
	renew func()
	spent context.Context

	store     *persistence.Store
	addresses broker.Addresses
	verifier  *identity.Verifier
	ready     atomic.Bool
	workers   *workers.Service
	// stops undo what start has done, the last first.
	stops []func() error
}

func (n *life) urls() cluster.URLs { return n.addresses.URLs("localhost") }

// start sets the journal aside if damage is not nil.
func (n *life) start(ctx context.Context, fs vfs.FS, damage *persistence.DamageError) error {
	if err := n.loadKeys(); err != nil {
		return err
	}
	memory := divide(n.cfg.Node.Memory)
	store, err := persistence.Open(persistence.Options{
		FS: persistence.Patient(fs, n.log), Dir: n.cfg.Node.DataDir, Node: n.cfg.Node.Name, EngineMemory: memory.engine, CacheMemory: memory.cache, Log: n.log,
		Replicated: n.renew != nil, Damage: damage,
	})
	if err != nil {
		return err
	}
	n.store, n.stops = store, append(n.stops, store.Close)
	n.background(store.Watch)
	ports, err := n.openPorts()
	if err != nil {
		return err
	}
	door := admin.NewDoor()
	stopHTTP := n.serveHTTP(ports.web, door)
	n.stopWithin(stopHTTP)
	p, err := n.startParts(ctx, store, n.guardDisk(fs))
	if err != nil {
		door.Settle(nil)
		return err
	}
	// Again, so that requests end before the parts that serve them do.
	n.stopWithin(stopHTTP)
	n.workers = workers.New(p.broker, int64(n.cfg.Broker.MaxMessageSize), n.log)
	n.onStop(n.workers.Close)
	g := gateway.Serve(ports.pulsar, gateway.Config{
		Broker: p.broker, Addresses: n.addresses, MaxMessageSize: int(n.cfg.Broker.MaxMessageSize), KeepAlive: n.cfg.Broker.KeepAlive,
		MaxConnections: maxConnections, InboundMemory: memory.inbound, OutboundMemory: memory.outbound,
		SendRefusal: p.sendRefusal, Shaken: p.shaken, Verifier: n.verifier, Log: n.log,
	})
	n.stopWithin(g.Close)
	if p.member != nil {
		n.onStop(p.member.HandOver)
	}
	n.ready.Store(true)
	door.Settle(admin.New(admin.Config{
		Broker: p.broker, DeadLetters: p.deadLetters, Workers: n.workers, Member: p.member, Observer: p.observer, Metrics: n.measure(store, p),
		Archive: p.archive, Addresses: n.addresses, Verifier: n.verifier, Hosts: n.hostNames(), Log: n.log,
		Ready: func() error {
			if !n.ready.Load() {
				return fault.New(fault.Unavailable, "the node is stopping")
			}
			return p.ready()
		},
	}))
	urls := n.urls()
	ready := []any{"url", urls.Pulsar, "admin_url", urls.HTTP}
	if urls.HTTPS != "" {
		ready = append(ready, "tls_url", urls.PulsarTLS, "tls_admin_url", urls.HTTPS)
	}
	n.log.Info("ready", append(ready, "node", store.Node(), "data_dir", n.cfg.Node.DataDir, "version", version.String())...)
	return nil
}

func (n *life) guardDisk(fs vfs.FS) *persistence.DiskGuard {
	guard := persistence.NewDiskGuard(fs, n.cfg.Node.DataDir, int64(n.cfg.Node.MinFreeDisk), n.log)
	n.background(guard.Run)
	return guard
}

func (n *life) onStop(stop func()) {
	n.stops = append(n.stops, func() error {
		stop()
		return nil
	})
}

func (n *life) stopWithin(stop func(context.Context) error) {
	n.stops = append(n.stops, func() error {
		ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
		defer cancel()
		return stop(ctx)
	})
}

func (n *life) stop() (err error) {
	n.ready.Store(false)
	for _, stop := range slices.Backward(n.stops) {
		err = errors.Join(err, stop())
	}
	return err
}
