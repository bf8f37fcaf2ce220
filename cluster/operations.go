package cluster

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/sleep"
	"github.com/geminga-mq/geminga/persistence"
)

const (
	// remindInterval is how often an owner is asked again for a move.
	remindInterval = time.Second
	// maxLooks is how often the logs are asked before it is unsafe to stop a node.
	maxLooks = 8
)

// Move implements Placement.
func (m *Member) Move(ctx context.Context, b names.Bundle, to string) error {
	var (
		target node
		err    error
	)
	if _, logged := m.catalog.View().Log(b); to == "" && !logged {
		return nil
	}
	if to != "" {
		if target, err = m.census().named(to); err != nil {
			return err
		}
		if !target.eligible() {
			return fault.New(fault.Invalid, "node %s is down, draining or damaged; choose another", to)
		}
	}
	if _, err := m.serving(ctx, b); err != nil {
		return err
	}
	var (
		before   uint64
		reminded time.Time
	)
	moved := m.await(ctx, func(c *census) bool {
		owner, says := c.owner(b.Number)
		if says == nil {
			return !c.view.Lists(b)
		}
		if before == 0 {
			before = says.Epoch
			if to == "" {
				target = append(successors(c, persistence.Mark{Bundle: b, Owner: owner.ID, Keepers: says.Keepers}), owner)[0]
			}
		}
		if says.Epoch > before && (to == "" || owner.ID == target.ID) {
			return true
		}
		if !says.Busy && time.Since(reminded) > remindInterval {
			reminded = time.Now()
			m.cfg.System.Send(m.actors.Reach(owner.Placement), move{Bundle: b, To: target.ID, Cause: "an operator has asked for it"})
		}
		return false
	})
	if !moved {
		return fault.New(fault.Unavailable, "bundle %s has not reached node %s yet; `geminga cluster status` shows how far it is", b.Range, target.Name)
	}
	return nil
}

// Split implements Placement.
func (m *Member) Split(ctx context.Context, b names.Bundle, at uint32) error {
	if err := m.step(ctx, catalog.PlanSplit{Bundle: b, At: at}); err != nil {
		return err
	}
	if !m.await(ctx, func(c *census) bool { return !c.view.Lists(b) }) {
		return fault.New(fault.Unavailable, "bundle %s is still being split; `geminga cluster status` shows when it is done", b.Range)
	}
	return nil
}

// Status implements Placement.
func (m *Member) Status() Status {
	status, c := Status{Self: m.cfg.Store.Node(), Replicas: m.cfg.Replicas}, m.census()
	for _, n := range c.members() {
		status.Nodes = append(status.Nodes, NodeStatus{
			Name: n.Name, Zone: n.Zone, Version: n.Version, Alive: n.alive, Draining: n.state == catalog.Draining, URLs: n.URLs,
		})
	}
	slices.SortFunc(status.Nodes, func(a, b NodeStatus) int { return cmp.Compare(a.Name, b.Name) })
	for _, b := range c.view.Bundles() {
		if _, logged := c.view.Log(b.Bundle); !logged {
			continue
		}
		one := BundleStatus{Namespace: b.Of, Range: b.Range}
		if owner, says := c.owner(b.Number); says != nil {
			one.Owner, one.Load = owner.Name, says.Load
			one.Keepers, one.Joining = keeperNames(c, says.Keepers)
		}
		status.Bundles = append(status.Bundles, one)
	}
	return status
}

func keeperNames(c *census, keepers []persistence.Keeper) (ready, joining []string) {
	for _, k := range keepers {
		switch n := c.node(k.Node); {
		case n.removed():
		case k.Ready:
			ready = append(ready, n.Name)
		default:
			joining = append(joining, n.Name)
		}
	}
	return ready, joining
}

// Drain has a node give up its bundles, and its copies as far as other nodes can
// take them, or with undo take part again. It does not wait for that.
func (m *Member) Drain(ctx context.Context, name string, undo bool) error {
	c := m.census()
	n, err := c.named(name)
	switch others := c.where(func(other node) bool { return other.stays() && other.Name != name }); {
	case err != nil:
		return err
	case undo:
		return m.step(ctx, catalog.SetMemberState{ID: n.ID, State: catalog.Active})
	case len(others) == 0:
		return fault.New(fault.Invalid, "node %s is the last that is not draining; undo another's drain first", name)
	}
	return m.step(ctx, catalog.SetMemberState{ID: n.ID, State: catalog.Draining})
}

// Remove takes a node out of the cluster for good. It must be dead or drained.
func (m *Member) Remove(ctx context.Context, name string) error {
	// A drained node drops its last copies a moment after their owners have struck it off.
	moment, cancel := context.WithTimeout(ctx, stepTime)
	defer cancel()
	m.await(moment, func(c *census) bool {
		n, err := c.named(name)
		return err != nil || n.state != catalog.Draining || !n.alive || n.bare()
	})
	c := m.census()
	n, err := c.named(name)
	switch left := len(c.members()) - 1; {
	case err != nil:
		return err
	case left < m.cfg.Replicas:
		return fault.New(fault.Invalid, "that would leave %d nodes, and cluster.replicas is %d; add a node first", left, m.cfg.Replicas)
	case n.alive && (n.state != catalog.Draining || !n.bare()):
		return fault.New(fault.InUse, "node %s is running and still has bundles; drain it first", name)
	}
	if err := m.SafeToStop(ctx, name); err != nil {
		return err
	}
	if err := m.step(ctx, catalog.SetMemberState{ID: n.ID, State: catalog.Removed}); err != nil {
		return err
	}
	m.await(ctx, func(c *census) bool { return c.node(n.ID).state == catalog.Purged })
	return nil
}

// bare reports whether the node has nothing but its copy of the catalog.
func (n node) bare() bool { return len(n.Owned) == 0 && len(n.Copies) <= 1 }

// SafeToStop returns why the cluster could not do without a node, or nil.
func (m *Member) SafeToStop(ctx context.Context, name string) error {
	c := m.census()
	n, err := c.named(name)
	if err != nil {
		return err
	}
	unsafe := func(format string, args ...any) error {
		return fault.New(fault.InUse, "without node %s, "+format+"; wait, or start the nodes that are down", append([]any{name}, args...)...)
	}
	others := c.where(func(other node) bool { return other.member && other.alive && !other.Leaving && other.ID != n.ID })
	if 2*len(others) <= len(c.members()) {
		return unsafe("%d of %d nodes would run, which is no majority", len(others), len(c.members()))
	}
	for _, b := range c.bundlesInUse() {
		_, says := c.owner(b.Number)
		if says == nil {
			return unsafe("bundle %s would still have no owner", c.view.NameOf(b))
		}
		ready := says.readyAmong(others)
		if len(ready) <= m.cfg.Replicas/2 {
			return unsafe("bundle %s would have %d of %d keepers ready", c.view.NameOf(b), len(ready), m.cfg.Replicas)
		}
		if lists(says.Keepers, n.ID) && !slices.ContainsFunc(ready, func(other node) bool { return !other.Damaged }) {
			return unsafe("bundle %s would be kept only in damaged journals", c.view.NameOf(b))
		}
	}
	return m.logsSurvive(ctx, n, unsafe)
}

func (m *Member) logsSurvive(ctx context.Context, n node, unsafe func(string, ...any) error) error {
	if !m.nats.Embedded() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 2*stepTime)
	defer cancel()
	// A replica of a busy log is often a record behind, so each log need only pass once.
	passed := map[string]bool{}
	for look := 1; ; look++ {
		logs, err := m.nats.LogStates(ctx)
		if err != nil {
			return unsafe("the logs might stop: JetStream does not answer (%v)", err)
		}
		for _, log := range logs {
			if current := log.CurrentWithout(n.ID); current > log.Replicas/2 {
				passed[log.Name] = true
			} else if !passed[log.Name] {
				err = unsafe("log %s would have %d of %d replicas", log.Name, current, log.Replicas)
			}
		}
		if err == nil || look == maxLooks || !sleep.For(ctx, retryPause) {
			return err
		}
	}
}
