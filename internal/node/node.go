// Package node wires the parts of a node together, and starts and stops them
// in order. It is a part of the node and no API.
package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/cluster"
	"github.com/geminga-mq/geminga/internal/admin"
	"github.com/geminga-mq/geminga/internal/broker"
	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/internal/gateway"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/version"
	"github.com/geminga-mq/geminga/persistence"
	"github.com/geminga-mq/geminga/topics"
)

const (
	// stopTimeout bounds the wait for each kind of client when the node stops.
	stopTimeout = 10 * time.Second
	httpTimeout = 2 * time.Minute
)

// A Node is a running broker.
type Node struct {
	cfg       config.Config
	log       *slog.Logger
	addresses broker.Addresses
	ready     atomic.Bool
	// stops undo what Start has done, the last first.
	stops []func() error
	// Close stops the node. Calling it again returns the same result.
	Close func() error
}

// Start runs a node whose data directory is on fs, and returns once it serves.
func Start(ctx context.Context, cfg config.Config, fs vfs.FS, log *slog.Logger) (*Node, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	n := &Node{cfg: cfg, log: log}
	if err := n.start(ctx, fs); err != nil {
		return nil, errors.Join(err, n.stop())
	}
	n.Close = sync.OnceValue(func() error {
		defer log.Info("stopped")
		return n.stop()
	})
	return n, nil
}

// URLs returns the node's pulsar:// and http:// addresses.
func (n *Node) URLs() (pulsar, http string) { return n.addresses.URLs("localhost") }

func (n *Node) start(ctx context.Context, fs vfs.FS) error {
	memory := divide(n.cfg.Node.Memory)
	store, err := persistence.Open(persistence.Options{
		FS: fs, Dir: n.cfg.Node.DataDir, Node: n.cfg.Node.Name, EngineMemory: memory.engine, CacheMemory: memory.cache, Log: n.log,
	})
	if err != nil {
		return err
	}
	n.stops = append(n.stops, store.Close)
	pulsar, err := n.listen("listen.pulsar", n.cfg.Listen.Pulsar)
	if err != nil {
		return err
	}
	web, err := n.listen("listen.http", n.cfg.Listen.HTTP)
	if err != nil {
		return err
	}
	n.addresses = addressesOf(n.cfg.Listen, pulsar, web)
	b, err := n.startBroker(ctx, store)
	if err != nil {
		return err
	}
	n.serveHTTP(web, admin.New(admin.Config{Node: store.Node(), Broker: b, Addresses: n.addresses, Ready: n.ready.Load}))
	g := gateway.Serve(pulsar, gateway.Config{
		Broker: b, Addresses: n.addresses, MaxMessageSize: int(n.cfg.Broker.MaxMessageSize), KeepAlive: n.cfg.Broker.KeepAlive,
		InboundMemory: memory.inbound, OutboundMemory: memory.outbound, SendRefusal: n.guardDisk(fs).Refusal, Log: n.log,
	})
	n.stopWithin(g.Close)
	n.ready.Store(true)
	url, adminURL := n.URLs()
	n.log.Info("ready", "url", url, "admin_url", adminURL, "node", store.Node(), "data_dir", n.cfg.Node.DataDir, "version", version.String())
	return nil
}

func (n *Node) startBroker(ctx context.Context, store *persistence.Store) (*broker.Broker, error) {
	log := persistence.NewLocalLog(store)
	system := kit.NewSystem(n.log)
	n.stops = append(n.stops, func() error {
		system.Close()
		log.Close()
		return nil
	})
	directory, err := catalog.Start(ctx, system, store, log)
	if err != nil {
		return nil, err
	}
	rules := n.cfg.Broker
	b := &broker.Broker{
		System: system, Catalog: directory, Cluster: n.cfg.Cluster.Name, Bundles: rules.Bundles,
		AutoCreate: rules.AutoCreateTopics, AutoPartitions: rules.AutoCreatePartitions,
	}
	forget := func(ctx context.Context, topic names.Ref) error {
		return b.Change(ctx, catalog.ForgetTopic{Incarnation: topic.Key.Incarnation})
	}
	b.Placement = cluster.Start(system, cluster.Config{
		Store: store, Log: log, Catalog: directory,
		NewTopic: func(ref names.Ref, journal *persistence.Journal, bundle kit.PID) kit.Actor {
			return topics.New(topics.Config{Settings: topicSettings(rules), Ref: ref, Journal: journal, Bundle: bundle, Forget: forget})
		},
	})
	namespaces := make([]names.Namespace, len(n.cfg.Namespaces))
	for i, ns := range n.cfg.Namespaces {
		if namespaces[i], err = names.ParseNamespace(ns.Name); err != nil {
			return nil, err
		}
	}
	return b, b.Seed(ctx, namespaces)
}

func (n *Node) listen(key string, port int) (net.Listener, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort(n.cfg.Listen.Host, fmt.Sprint(port)))
	if err != nil {
		return nil, fmt.Errorf("%w; stop what uses that port, or change listen.host or %s", err, key)
	}
	n.stops = append(n.stops, func() error {
		_ = listener.Close() // Its server has, unless the start failed before that.
		return nil
	})
	return listener, nil
}

func (n *Node) serveHTTP(listener net.Listener, handler http.Handler) {
	server := &http.Server{
		Handler: handler, ReadTimeout: httpTimeout, WriteTimeout: httpTimeout, IdleTimeout: httpTimeout,
		ErrorLog: slog.NewLogLogger(n.log.Handler(), slog.LevelWarn),
	}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			n.log.Error("the HTTP server has stopped", "cause", err)
		}
	}()
	n.stopWithin(func(ctx context.Context) error {
		if server.Shutdown(ctx) != nil {
			return server.Close()
		}
		return nil
	})
}

func (n *Node) guardDisk(fs vfs.FS) *persistence.DiskGuard {
	guard := persistence.NewDiskGuard(fs, n.cfg.Node.DataDir, int64(n.cfg.Node.MinFreeDisk), n.log)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { guard.Run(ctx) })
	n.stops = append(n.stops, func() error {
		cancel()
		running.Wait()
		return nil
	})
	return guard
}

func (n *Node) stopWithin(stop func(context.Context) error) {
	n.stops = append(n.stops, func() error {
		ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
		defer cancel()
		return stop(ctx)
	})
}

func (n *Node) stop() (err error) {
	n.ready.Store(false)
	for _, stop := range slices.Backward(n.stops) {
		err = errors.Join(err, stop())
	}
	return err
}
