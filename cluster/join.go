package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/mesh"
	"github.com/geminga-mq/geminga/internal/sleep"
)

const (
	// scoutTime is how long a node listens before it lets JetStream meet others.
	scoutTime = 3 * beatInterval
	// reportInterval is how often a node that cannot join says why.
	reportInterval = 5 * time.Second
	stepTime       = 3 * time.Second
	retryPause     = 100 * time.Millisecond
)

// Join founds a cluster, joins one or comes back to it, and returns once the node
// can serve. It waits for peers as long as ctx lasts, and logs what for.
func Join(ctx context.Context, cfg Config) (*Member, error) {
	if cfg.Network == nil {
		cfg.Network = meshNetwork{}
	}
	m := &Member{cfg: cfg, nonce: randomID(), beat: make(chan struct{}, 1), copies: semaphore.NewWeighted(maxCopies), keepers: map[uint32]*keeper{}}
	m.migrations = newMigrations()
	m.alive, m.stop = context.WithCancel(context.Background())
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	if err := m.join(ctx, fail); err != nil {
		m.Close()
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	m.joined.Store(true)
	if cfg.Renew != nil {
		m.tasks.Go(m.mend)
	}
	return m, nil
}

func (m *Member) join(ctx context.Context, fail context.CancelCauseFunc) error {
	if err := m.identify(); err != nil {
		return err
	}
	if err := m.connect(ctx); err != nil {
		return err
	}
	if err := m.listen(m.nats, func(beat *heartbeat) { m.hear(beat, fail) }); err != nil {
		return err
	}
	m.tasks.Go(m.beats)
	m.tasks.Go(m.rounds)
	m.every(beatInterval, m.flush)
	m.tasks.Go(func() { m.explainWait(ctx, fail) })
	for m.clusterID() == "" {
		if err := m.choose(ctx); err != nil {
			return err
		}
	}
	if err := m.resume(); err != nil {
		return err
	}
	if err := m.keepVetting(); err != nil {
		return err
	}
	if m.emptied {
		m.awaitRefill(ctx)
	}
	for {
		if c := m.census(); c.me().removed() {
			return errRemoved
		} else if c.settled && c.me().member && m.step(ctx, catalog.Sync{}) == nil {
			return nil
		}
		if !sleep.For(ctx, retryPause) {
			return ctx.Err()
		}
	}
}

func randomID() string { return strings.ToLower(rand.Text()[:12]) }

func (m *Member) identify() error {
	id, cluster := m.cfg.Store.Membership()
	stored, err := m.cfg.Store.Bundles()
	m.id, m.hasData = cmp.Or(id, randomID()), cluster == "" && len(stored) > 0
	m.cluster.Store(&cluster)
	m.catalog = catalog.New(m.cfg.System, m.cfg.Store, m.catalogActor)
	m.roster = newRoster(m.id, m.catalog.View(), time.Now())
	if err != nil || id != "" {
		return err
	}
	return m.cfg.Store.SetMembership(m.id, "")
}

func (m *Member) connect(ctx context.Context) error {
	natsCfg, actorsCfg := m.cfg.NATS, m.cfg.Actors
	natsCfg.Name, natsCfg.Zone, natsCfg.Bulky = m.id, cmp.Or(m.cfg.Zone, m.id), m.isShelf
	actorsCfg.Provider, actorsCfg.Lookup = &m.provider, lookup{m}
	actorsCfg.Codec = mesh.NewCodec(slices.Concat(m.cfg.Messages, catalog.Messages, messages)...)
	var both errgroup.Group
	both.Go(func() (err error) {
		m.actors, err = m.cfg.Network.Join(actorsCfg)
		return err
	})
	both.Go(func() error { return m.scout(ctx, natsCfg) })
	err := both.Wait()
	if err == nil {
		m.nats, err = m.cfg.Network.Connect(natsCfg)
	}
	if err == nil {
		m.placement = m.cfg.System.Spawn(kit.Spec{
			Kind: "placement", Name: "placement", New: func() kit.Actor { return &usher{member: m} }, Up: func(kit.PID) { m.announce() },
		})
		if m.roster = newRoster(m.id, m.catalog.View(), time.Now()); m.clusterID() != "" {
			m.roster.lost = time.Now() // This member has been down.
		}
	}
	return err
}

// scout listens to the peers without JetStream. If the JetStreams of two clusters
// met, the one with the later term would delete the other's logs.
func (m *Member) scout(ctx context.Context, cfg mesh.NATSConfig) error {
	files := cfg.Files()
	cfg.Name, cfg.Dir = cfg.Name+"-scout", ""
	conn, err := m.cfg.Network.Connect(cfg)
	if err != nil {
		return err
	}
	defer conn.Close()
	if need := m.cfg.MaxRecord; conn.MaxPayload() < need {
		return fmt.Errorf("NATS takes messages of %d bytes, and a record can have %d; raise its max_payload, or lower broker.max_message_size", conn.MaxPayload(), need)
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	me := m.identity()
	if err := m.listen(conn, func(beat *heartbeat) {
		if err := conflict(me, beat); err != nil {
			fail(err)
		}
	}); err != nil {
		return err
	}
	if sleep.For(ctx, scoutTime) && m.vets() && m.clusterID() != "" {
		m.emptied, err = m.vet(ctx, conn, files)
	}
	return cmp.Or(context.Cause(ctx), err)
}

// hear lets a conflict stop a node that has not joined. One that has ignores the other.
func (m *Member) hear(beat *heartbeat, fail context.CancelCauseFunc) {
	me := m.identity()
	me.HasData = me.HasData && me.Cluster == ""
	switch err := conflict(me, beat); {
	case err == nil, errors.Is(err, errRemoved) && m.joined.Load():
		m.roster.hear(beat, m.catalog.View(), time.Now())
	case me.Cluster == "", errors.Is(err, errRemoved):
		fail(err)
	}
}

// choose joins the cluster of a node that has one. If all founders are there and
// none has, one of them founds it: the one with data, or else the first.
func (m *Member) choose(ctx context.Context) error {
	c := m.census()
	live := c.where(func(n node) bool { return n.alive })
	if i := slices.IndexFunc(live, func(n node) bool { return n.Cluster != "" }); i >= 0 {
		return m.enter(live[i].Cluster)
	}
	if c.settled && len(live) >= max(m.cfg.Founders, m.cfg.Replicas) &&
		live[max(slices.IndexFunc(live, func(n node) bool { return n.HasData }), 0)].ID == m.id {
		err := m.found(ctx, live)
		if err == nil || errors.Is(err, errFounded) {
			return err
		}
		m.cfg.Log.Debug("cluster not founded yet", "cause", err)
	}
	sleep.For(ctx, retryPause)
	return ctx.Err()
}

func (m *Member) enter(cluster string) error {
	if err := m.cfg.Store.SetMembership(m.id, cluster); err != nil {
		return err
	}
	m.cluster.Store(&cluster)
	m.announce()
	return nil
}

// resume starts the keepers of what the store holds.
func (m *Member) resume() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	whole, partial, err := m.cfg.Store.Copies()
	if err == nil {
		err = m.cfg.Store.Flush()
	}
	for _, b := range partial {
		err = errors.Join(err, m.cfg.Store.DropCopy(b))
	}
	if err != nil {
		return err
	}
	m.resumed = true
	for _, mark := range whole {
		m.keep(mark.Bundle)
	}
	return nil
}

// step runs a catalog command, once.
func (m *Member) step(ctx context.Context, command catalog.Command) error {
	ctx, cancel := context.WithTimeout(ctx, stepTime)
	defer cancel()
	return m.catalog.Do(ctx, command)
}

// explainWait says why the node has not joined, until it has. It gives up if
// most of its peers have another secret.
func (m *Member) explainWait(ctx context.Context, fail context.CancelCauseFunc) {
	for wait := time.Second; sleep.For(ctx, wait) && m.alive.Err() == nil; wait = reportInterval {
		peers := m.cfg.NATS.Peers
		problems := make([]error, len(peers))
		var probes sync.WaitGroup
		for i, peer := range peers {
			probes.Go(func() { problems[i] = mesh.Probe(ctx, peer, mesh.TLS(m.cfg.NATS.Keys)) })
		}
		probes.Wait()
		wrong := slices.DeleteFunc(slices.Clone(problems), func(err error) bool { return !errors.Is(err, mesh.ErrWrongSecret) })
		cause, c := errors.Join(problems...), m.census()
		switch heard := len(c.where(func(n node) bool { return n.alive })); {
		case ctx.Err() != nil:
			return
		case 2*len(wrong) > len(peers):
			fail(errors.Join(wrong...))
			return
		case cause == nil && wait < reportInterval:
			continue
		case cause == nil && m.clusterID() == "" && heard >= max(m.cfg.Founders, m.cfg.Replicas):
			cause = errors.New("all founders are here, and JetStream has yet to create the catalog's log")
		case cause == nil && m.clusterID() == "":
			cause = fmt.Errorf("a new cluster needs all of cluster.peers, and at least cluster.replicas nodes: %d, of which %d are here",
				max(m.cfg.Founders, m.cfg.Replicas), heard)
		case cause == nil:
			cause = fmt.Errorf("the catalog is not served yet, which takes an election and a majority of the members; nodes here: %d", heard)
		}
		m.cfg.Log.Warn("waiting for the cluster", "cause", cause)
	}
}
