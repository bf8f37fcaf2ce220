package cluster

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/balancer"
	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/mesh"
	"github.com/geminga-mq/geminga/internal/sleep"
	"github.com/geminga-mq/geminga/persistence"
)

// Config says how a node takes part in a cluster.
type Config struct {
	System   *kit.System
	Store    *persistence.Store
	NewTopic NewTopic
	Log      *slog.Logger

	Name, Zone string // the cluster's name, and the node's zone
	// Founders is how many nodes must be there, all new, to found the cluster.
	Founders int
	Replicas int
	Balancer balancer.Balancer
	// SplitAbove is the load past which a bundle is split. A zero field is no limit.
	SplitAbove balancer.Load
	// MaxRecord is the largest record that the node may write, in bytes.
	MaxRecord int64

	// Network, if nil, is NATS and Proto.Actor's remoting.
	Network Network
	NATS    mesh.NATSConfig
	Actors  mesh.ActorsConfig
	// Messages are those that others than this package send across nodes.
	Messages []any
	URLs     URLs
	// Refusal returns why this node's disk takes no sends, or nil.
	Refusal func() *fault.Error
	// Observer returns the actor that says what this node is doing.
	Observer func() kit.PID
	// Renew asks for the node to start again with its damaged journal set aside, and
	// does not wait. It is nil if no other node keeps what this one does.
	Renew func()
}

// A Member is the Placement of a node in a cluster.
type Member struct {
	cfg     Config
	id      string
	nonce   string // this process's, for the logs that it creates
	hasData bool
	emptied bool                   // JetStream has started with no replicas of the logs
	cluster atomic.Pointer[string] // its id, once known

	nats      Bus
	actors    Peers
	provider  provider
	catalog   *catalog.Catalog
	roster    *roster
	placement *kit.Child

	alive   context.Context
	stop    context.CancelFunc
	tasks   sync.WaitGroup
	beat    chan struct{}
	joined  atomic.Bool
	leaving atomic.Bool
	copies  *semaphore.Weighted
	births  singleflight.Group
	gate    gate

	migrations  migrations
	saidRemoved sync.Once

	mu      sync.Mutex
	keepers map[uint32]*keeper
	resumed bool // the stored copies have their keepers
}

// Catalog returns the node's hold on the cluster's catalog.
func (m *Member) Catalog() *catalog.Catalog { return m.catalog }

func (m *Member) census() *census { return m.roster.current.Load() }

func (m *Member) clusterID() string { return *m.cluster.Load() }

// every runs fn at intervals, for the node's life.
func (m *Member) every(interval time.Duration, fn func()) {
	m.tasks.Go(func() {
		for sleep.For(m.alive, interval) {
			fn()
		}
	})
}

// await waits for a census that satisfies done, and reports whether one came.
func (m *Member) await(ctx context.Context, done func(*census) bool) bool {
	for c := m.census(); !done(c); c = m.census() {
		select {
		case <-ctx.Done():
			return false
		case <-c.outdated:
		}
	}
	return true
}

// Ready returns why the node cannot serve clients now, or nil.
func (m *Member) Ready() error {
	switch c := m.census(); {
	case c.me().removed():
		return errRemoved
	case !c.quorate():
		return fault.New(fault.Unavailable, "this node hears no majority of the cluster")
	}
	if err := m.nats.Fault(); err != nil {
		return fault.New(fault.Unavailable, "%v", err)
	}
	return nil
}

var errRemoved = fault.New(fault.Unavailable,
	"this node has been removed from its cluster; stop it, and empty node.data_dir before it joins again")

// SendRefusal returns why no send can be stored now, or nil.
func (m *Member) SendRefusal() *fault.Error { return m.census().refusal() }

// Shaken reports whether a member has gone down of late, with its clients' connections.
func (m *Member) Shaken() bool { return m.census().shaken }
