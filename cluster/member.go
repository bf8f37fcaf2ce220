package cluster

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"maps"
	"slices"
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
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/persistence"
)

const (
	roundInterval = 250 * time.Millisecond
	// maxHandover bounds the wait for other nodes to take over when this one stops.
	maxHandover = 20 * time.Second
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

	NATS   mesh.NATSConfig
	Actors mesh.ActorsConfig
	// Messages are those that others than this package send across nodes.
	Messages []any
	URLs     URLs
	// Refusal returns why this node's disk takes no sends, or nil.
	Refusal func() *fault.Error
}

// A Member is the Placement of a node in a cluster.
type Member struct {
	cfg     Config
	id      string
	hasData bool
	cluster atomic.Pointer[string] // its id, once known

	nats      *mesh.NATS
	actors    *mesh.Actors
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

	saidRemoved sync.Once

	mu      sync.Mutex
	keepers map[uint32]*keeper
	resumed bool // the stored copies have their keepers
}

// Catalog returns the node's hold on the cluster's catalog.
func (m *Member) Catalog() *catalog.Catalog { return m.catalog }

func (m *Member) census() *census { return m.roster.current.Load() }

func (m *Member) clusterID() string { return *m.cluster.Load() }

// scope keeps apart the clusters that share a NATS cluster. The embedded one
// has only ours, and there a node of another name must be heard to be refused.
func (m *Member) scope() string {
	if m.cfg.NATS.URL == "" {
		return "geminga"
	}
	sum := sha256.Sum256([]byte(m.cfg.Name))
	return fmt.Sprintf("geminga_%x", sum[:4])
}

// logName never repeats, but for the catalog's: of two founders, only one can create that.
func (m *Member) logName(b names.Bundle) string { return m.logNameIn(m.clusterID(), b) }

func (m *Member) logNameIn(cluster string, b names.Bundle) string {
	if b == catalog.Bundle {
		return m.scope() + "_catalog"
	}
	return fmt.Sprintf("%s_%s_%d", m.scope(), cluster, b.Number)
}

func (m *Member) chain(b names.Bundle) *persistence.JetStreamLog {
	return persistence.NewJetStreamLog(m.nats.JetStream, m.logName(b))
}

func (m *Member) keeper(bundle uint32) *keeper {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.keepers[bundle]
}

func (m *Member) allKeepers() []*keeper {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.keepers))
}

// keep starts a keeper, unless one has some of the bundle's range. It needs m.mu.
func (m *Member) keep(b names.Bundle) {
	if m.keepers[b.Number] != nil || m.alive.Err() != nil {
		return
	}
	for _, other := range m.keepers {
		if other.bundle.Overlaps(b) {
			return
		}
	}
	k := m.newKeeper(b)
	m.keepers[b.Number] = k
	m.tasks.Go(func() {
		children := k.run(m.alive)
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.keepers, b.Number)
		for _, child := range children {
			m.keep(child)
		}
	})
}

// rounds keeps the census fresh and the keepers busy, for the node's life.
func (m *Member) rounds() {
	tick := time.NewTicker(roundInterval)
	defer tick.Stop()
	for {
		view := m.catalog.View()
		m.roster.count(view, time.Now())
		c := m.census()
		if c.me().removed() {
			m.saidRemoved.Do(func() { m.cfg.Log.Error(errRemoved.Text) })
		}
		m.provider.update(c)
		m.enlist(c)
		for _, k := range m.allKeepers() {
			signal(k.poke)
		}
		select {
		case <-m.alive.Done():
			return
		case <-tick.C:
		case <-view.Outdated():
			// A burst of changes makes one round.
			time.Sleep(announcePause)
		}
	}
}

// enlist starts keepers for the bundles that want this node.
func (m *Member) enlist(c *census) {
	var wanted []names.Bundle
	for _, n := range c.where(func(n node) bool { return n.alive && n.ID != c.self }) {
		for _, says := range n.Owned {
			if lists(says.Keepers, c.self) && !retired(c.view, says.Bundle) {
				wanted = append(wanted, says.Bundle)
			}
		}
	}
	for _, log := range c.view.Logs() {
		if m.keeper(log.Bundle.Number) == nil && startsEmpty(c, log.Bundle) {
			if _, says := c.owner(log.Bundle.Number); says == nil {
				wanted = append(wanted, log.Bundle)
			}
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, b := range wanted {
		if m.resumed && !m.leaving.Load() {
			m.keep(b)
		}
	}
}

// flush makes what keepers have applied durable, so that logs can be trimmed.
func (m *Member) flush() {
	applied := map[*keeper]uint64{}
	for _, k := range m.allKeepers() {
		k.shared.Lock()
		if k.shared.Applied > k.shared.Flushed {
			applied[k] = k.shared.Applied
		}
		k.shared.Unlock()
	}
	if len(applied) == 0 {
		return
	}
	if err := m.cfg.Store.Flush(); err != nil {
		panic(fmt.Errorf("flush the journal: %w", err))
	}
	for k, sequence := range applied {
		k.shared.Lock()
		k.shared.Flushed = max(k.shared.Flushed, min(sequence, k.shared.Applied))
		k.shared.Unlock()
	}
}

// every runs fn at intervals, for the node's life.
func (m *Member) every(interval time.Duration, fn func()) {
	m.tasks.Go(func() {
		for pause(m.alive, interval) {
			fn()
		}
	})
}

// pause reports whether ctx lasts that long.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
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

// HandOver gives this node's bundles to other keepers, as far as there are any.
func (m *Member) HandOver() {
	m.leaving.Store(true)
	m.announce()
	ctx, cancel := context.WithTimeout(m.alive, maxHandover)
	defer cancel()
	owned := map[uint32]*ownership{}
	m.await(ctx, func(c *census) bool {
		maps.Copy(owned, c.me().Owned)
		for number, mine := range owned {
			owner, says := c.owner(number)
			heirs := successors(c, persistence.Mark{Bundle: mine.Bundle, Owner: c.self, Keepers: mine.Keepers})
			if (says == nil || owner.ID == c.self) && len(heirs) > 0 && c.quorate() && (c.view.Lists(mine.Bundle) || number == 0) {
				return false
			}
		}
		return true
	})
}

// Close leaves the cluster. Close the actor system after it.
func (m *Member) Close() {
	m.stop()
	m.tasks.Wait()
	if m.nats != nil {
		if m.joined.Load() {
			m.stepDown()
		}
		m.nats.Close()
	}
	if m.actors != nil {
		m.actors.Leave()
	}
}

func (m *Member) stepDown() {
	farewell := m.heartbeat()
	farewell.Gone = true
	m.publish(farewell)
	logs := []string{m.logName(catalog.Bundle)}
	for _, log := range m.catalog.View().Logs() {
		logs = append(logs, m.logName(log.Bundle))
	}
	m.nats.StepDown(logs)
}
