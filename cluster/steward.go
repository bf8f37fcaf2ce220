package cluster

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/geminga-mq/geminga/balancer"
	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/sleep"
	"github.com/geminga-mq/geminga/persistence"
)

const (
	balanceInterval = 5 * time.Second
	// maxAutoBundles is where a namespace stops being split for its load.
	maxAutoBundles = 128
	// splitAfter is how long an owner has measured a bundle before that counts.
	splitAfter = 10 * time.Second
)

// steward does what concerns the whole cluster, while this node owns the
// catalog. Each duty reads where things stand and takes the next step, so the
// next steward carries on wherever this one stops.
func (m *Member) steward(ctx context.Context) {
	var (
		balanced time.Time
		sizedFor int
		widened  bool
	)
	for sleep.For(ctx, retryPause) {
		c := m.census()
		if !c.settled {
			continue
		}
		err := errors.Join(m.admit(ctx, c), m.purge(ctx, c, &sizedFor), m.split(ctx, c))
		if time.Since(balanced) > balanceInterval {
			balanced, err = time.Now(), errors.Join(err, m.balance(ctx, c), m.retire(ctx, c), m.sweep(ctx), m.widen(ctx, &widened))
		}
		if err != nil && ctx.Err() == nil {
			m.cfg.Log.Debug("the steward will try again", "cause", err)
		}
	}
}

func (m *Member) admit(ctx context.Context, c *census) error {
	for _, n := range c.where(func(n node) bool { return n.alive && !n.member && n.Cluster == m.clusterID() }) {
		if namesake, err := c.named(n.Name); err == nil && namesake.alive {
			continue
		}
		if err := m.step(ctx, catalog.Admit{ID: n.ID, Name: n.Name}); err != nil {
			return err
		}
		m.cfg.Log.Info("node admitted", "node", n.Name)
	}
	return nil
}

// purge fits the catalog's log to the members, and has JetStream forget those
// that are removed.
func (m *Member) purge(ctx context.Context, c *census, sizedFor *int) error {
	ctx, cancel := context.WithTimeout(ctx, stepTime)
	defer cancel()
	var err error
	admitting := slices.ContainsFunc(c.nodes, func(n node) bool { return n.alive && !n.member })
	if members := len(c.members()); members != *sizedFor && members >= m.cfg.Replicas && !admitting && m.nats.Embedded() {
		if err = m.chain(catalogLog).Resize(ctx, catalogReplicas(members)); err == nil {
			*sizedFor = members
		}
	}
	for _, n := range c.where(func(n node) bool { return n.state == catalog.Removed }) {
		if err := m.nats.RemoveServer(ctx, n.ID); err != nil {
			return err
		}
		err = errors.Join(err, m.step(ctx, catalog.SetMemberState{ID: n.ID, State: catalog.Purged}))
	}
	return err
}

// split gives planned bundles their logs, upon which the parent's owner seals
// it. Once a copy of a child exists, the seal is in the log.
func (m *Member) split(ctx context.Context, c *census) error {
	for _, parent := range c.view.Splitting() {
		if _, logged := c.view.Log(parent); !logged {
			return m.birth(parent, true)
		}
		children := c.view.Children(parent)
		for _, child := range children {
			if _, logged := c.view.Log(child); !logged {
				return m.birth(child, false)
			}
		}
		if slices.ContainsFunc(c.nodes, func(n node) bool { return n.holds(children[0]) }) {
			m.cfg.Log.Debug("seal seen", "bundle", c.view.NameOf(parent))
			return m.step(ctx, catalog.FinishSplit{Bundle: parent})
		}
	}
	return nil
}

// retire forgets the logs of bundles that are gone, once no keeper needs them.
func (m *Member) retire(ctx context.Context, c *census) error {
	for _, log := range c.view.Logs() {
		if gone(c.view, log.Bundle) && !needed(c, log.Bundle) {
			if err := m.step(ctx, catalog.ForgetLog{Bundle: log.Bundle}); err != nil {
				return err
			}
			m.cfg.Log.Debug("log retired", "log", m.logName(log))
		}
	}
	return nil
}

// sweep deletes the logs that are retired, or were never recorded.
func (m *Member) sweep(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, stepTime)
	defer cancel()
	streams, err := m.nats.LogNames(ctx)
	for _, name := range strays(m.catalog.View(), logPrefix(m.scope(), m.clusterID()), streams) {
		err = errors.Join(err, m.nats.Log(name).Delete(ctx))
	}
	return err
}

// widen brings the streams from before cluster.replicas was raised up to it.
func (m *Member) widen(ctx context.Context, done *bool) error {
	if *done {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 2*stepTime)
	defer cancel()
	streams, err := m.nats.LogNames(ctx)
	states, statesErr := m.nats.LogStates(ctx)
	err = errors.Join(err, statesErr)
	for _, s := range states {
		if strings.HasPrefix(s.Name, logPrefix(m.scope(), m.clusterID())) && s.Replicas < m.cfg.Replicas {
			err = errors.Join(err, m.nats.Log(s.Name).Resize(ctx, m.cfg.Replicas))
		}
	}
	*done = err == nil && len(states) >= len(streams)
	return err
}

// needed reports whether a keeper of a sealed bundle's successors may yet have
// to apply the seal.
func needed(c *census, sealed names.Bundle) bool {
	return slices.ContainsFunc(c.view.BundlesIn(sealed.Namespace), func(b names.Bundle) bool {
		if !b.Overlaps(sealed) {
			return false
		}
		_, says := c.owner(b.Number)
		return says == nil || slices.ContainsFunc(says.Keepers, func(k persistence.Keeper) bool { return !c.node(k.Node).holds(b) })
	})
}

func (m *Member) balance(ctx context.Context, c *census) error {
	snapshot, bundles, calm := snapshotOf(c)
	if !calm {
		return nil
	}
	for _, b := range snapshot.Bundles {
		if bundle := bundles[b.ID]; overloaded(b, m.cfg.SplitAbove) && len(c.view.BundlesIn(bundle.Namespace)) < maxAutoBundles &&
			bundle.Range.Hi-bundle.Range.Lo > 1 {
			m.cfg.Log.Info("bundle is split for its load", "namespace", b.Namespace, "range", b.Range)
			return m.step(ctx, catalog.PlanSplit{Bundle: bundle, At: bundle.Range.Middle()})
		}
	}
	for _, wish := range m.askBalancer(snapshot) {
		b, known := bundles[wish.Bundle]
		if to, err := c.named(wish.To); known && err == nil {
			if owner, _ := c.owner(b.Number); owner.ID != to.ID {
				m.cfg.System.Send(m.actors.Reach(owner.Placement), move{Bundle: b, To: to.ID, Cause: "the balancer has chosen it"})
			}
		}
	}
	return nil
}

// askBalancer survives a balancer that panics, which would do so on every node in turn.
func (m *Member) askBalancer(snapshot balancer.Snapshot) []balancer.Move {
	defer func() {
		if cause := recover(); cause != nil {
			m.cfg.Log.Error("the balancer has panicked", "cause", cause)
		}
	}()
	return m.cfg.Balancer.Balance(snapshot)
}

// overloaded leaves a lone topic alone, since no split can divide it.
func overloaded(b balancer.Bundle, limit balancer.Load) bool {
	above := func(value, limit float64) bool { return limit > 0 && value > limit }
	return b.Owned >= splitAfter && b.Load.Topics > 1 && (above(float64(b.Load.Topics), float64(limit.Topics)) ||
		above(b.Load.MessageRate, limit.MessageRate) || above(b.Load.ByteRate, limit.ByteRate))
}

// snapshotOf also reports whether every bundle is at rest.
func snapshotOf(c *census) (s balancer.Snapshot, bundles map[uint32]names.Bundle, calm bool) {
	bundles = map[uint32]names.Bundle{}
	for _, n := range c.where(node.eligible) {
		s.Nodes = append(s.Nodes, balancer.Node{Name: n.Name, Zone: n.Zone})
	}
	for _, b := range c.view.Bundles() {
		owner, says := c.owner(b.Number)
		switch {
		case says == nil || !owner.eligible():
		case says.Busy || len(c.view.Children(b.Bundle)) > 0:
			return s, nil, false
		default:
			ready, _ := keeperNames(c, says.Keepers)
			bundles[b.Number] = b.Bundle
			s.Bundles = append(s.Bundles, balancer.Bundle{
				ID: b.Number, Namespace: b.Of, Range: b.Range.String(), Owner: owner.Name, Keepers: ready, Load: says.Load, Owned: says.Owned,
			})
		}
	}
	return s, bundles, true
}
