package cluster

import (
	"context"
	"errors"
	"slices"

	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/persistence"
)

var errFounded = errors.New("NATS already holds the logs of a cluster of this name, and no node of it is running; " +
	"start those nodes first, or choose another cluster.name")

// found makes this node the sole keeper of the catalog and of all its data. Every
// step can be repeated, and until the last the directory is a single node's.
func (m *Member) found(ctx context.Context, founders []node) error {
	replicas := catalogReplicas(len(founders))
	if !m.nats.Embedded() {
		replicas = m.cfg.Replicas // That NATS cluster may have fewer servers than we have nodes.
	}
	if err := m.createLog(ctx, founders, m.chain(catalogLog), m.id, replicas); err != nil {
		if errors.Is(err, persistence.ErrLogExists) {
			return errFounded
		}
		return err
	}
	inherited, err := m.inheritance()
	if err != nil {
		return err
	}
	commands := []catalog.Command{catalog.Found{}, catalog.Admit{ID: m.id, Name: m.cfg.Store.Node()}}
	for _, b := range inherited {
		log := catalog.Log{Bundle: b, Nonce: m.nonce}
		chain := m.nats.Log(logName(logPrefix(m.scope(), m.id), log))
		if err := m.createLog(ctx, founders, chain, m.id, m.cfg.Replicas); err != nil {
			return err
		}
		commands = append(commands, catalog.RecordLog{Log: log})
	}
	if err := catalog.Offline(ctx, m.cfg.System, m.cfg.Store, commands); err != nil {
		return err
	}
	// An earlier attempt may have left the mark of a bundle that has been split since.
	if err := m.cfg.Store.ForgetCopies(); err != nil {
		return err
	}
	for _, b := range append(inherited, catalog.Bundle) {
		mark := persistence.Mark{Bundle: b, Heir: m.id, Keepers: []persistence.Keeper{{Node: m.id, Ready: true}}}
		if err := m.cfg.Store.Inherit(mark); err != nil {
			return err
		}
	}
	m.cfg.Log.Info("cluster founded", "id", m.id, "bundles_brought", len(inherited))
	return m.enter(m.id)
}

// inheritance lists the bundles that may hold data of this node's own.
func (m *Member) inheritance() ([]names.Bundle, error) {
	own := catalog.New(m.cfg.System, m.cfg.Store, nil)
	stored, err := m.cfg.Store.Bundles()
	if err == nil {
		err = own.Refresh()
	}
	var inherited []names.Bundle
	for _, b := range own.View().Bundles() {
		// A bundle that has come of a split need not have a mark of its own yet.
		if slices.ContainsFunc(stored, func(s names.Bundle) bool { return s.Namespace == b.Namespace }) {
			inherited = append(inherited, b.Bundle)
		}
	}
	return inherited, err
}

// catalogReplicas is odd where it can be, since a fourth replica survives no
// more failures than three.
func catalogReplicas(members int) int {
	if members == 4 {
		return 3
	}
	return min(members, 5)
}
