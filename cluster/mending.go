package cluster

import (
	"slices"
	"time"

	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/sleep"
	"github.com/geminga-mq/geminga/persistence"
)

// A node whose journal is damaged says so in its heartbeats, and hands its bundles
// to sound keepers. Once the cluster can spare it, it starts again with an empty
// journal under the same id, and its keepers obtain copies like any that have none.

const (
	mendInterval = time.Second
	// damageReports is how often a damaged node says what it waits for.
	damageReports = time.Minute
)

// mend runs for the life of a node that can be renewed.
func (m *Member) mend() {
	var found, reported time.Time
	for aside := m.cfg.Store.HasAside(); sleep.For(m.alive, mendInterval); {
		c, damage := m.census(), m.cfg.Store.Damage()
		if damage != nil {
			m.shed(c)
		}
		switch {
		case damage == nil && aside && replenished(c, c.bundlesInUse(), m.cfg.Replicas):
			if err := m.cfg.Store.DeleteAside(); err != nil {
				m.cfg.Log.Warn("the damaged journal is no longer needed, and cannot be deleted", "cause", err)
			} else {
				m.cfg.Log.Info("the node has all its copies again, and its damaged journal is deleted")
			}
			aside = false
		case damage == nil:
		case found.IsZero():
			found = time.Now()
		case time.Since(found) > suspectAfter: // By now, nodes that have found damage at once know of each other.
			err := awaitsTurn(c)
			if err == nil {
				err = m.SafeToStop(m.alive, m.cfg.Store.Node())
			}
			if err == nil {
				m.cfg.Renew()
				return
			}
			if time.Since(reported) > damageReports && m.alive.Err() == nil {
				reported = time.Now()
				m.cfg.Log.Error("the journal is damaged, and the cluster cannot spare this node yet", "file", damage.File, "cause", err)
			}
		}
	}
}

// shed asks for each of the node's bundles to move, if another keeper is sound.
func (m *Member) shed(c *census) {
	for _, mine := range c.me().Owned {
		if heirs := successors(c, persistence.Mark{Bundle: mine.Bundle, Owner: c.self, Keepers: mine.Keepers}); len(heirs) > 0 {
			m.cfg.System.Send(m.placement.PID(), move{Bundle: mine.Bundle, To: heirs[0].ID, Cause: "this node's journal is damaged"})
		}
	}
}

// awaitsTurn lets damaged nodes go one at a time.
func awaitsTurn(c *census) error {
	if ahead := c.where(func(n node) bool { return n.member && n.alive && n.Damaged && n.ID < c.self }); len(ahead) > 0 {
		return fault.New(fault.InUse, "node %s is damaged too, and goes first", ahead[0].Name)
	}
	return nil
}

// bundlesInUse returns those that have a log and are not gone, and the catalog.
func (c *census) bundlesInUse() []names.Bundle {
	var bundles []names.Bundle
	for _, log := range c.view.Logs() {
		if c.view.Lists(log.Bundle) {
			bundles = append(bundles, log.Bundle)
		}
	}
	return append(bundles, catalog.Bundle)
}

// readyAmong returns the nodes that are ready keepers of a bundle, and hold its copy.
func (o *ownership) readyAmong(nodes []node) []node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n node) bool {
		k, _ := persistence.FindKeeper(o.Keepers, n.ID)
		return !k.Ready || !n.holds(o.Bundle)
	})
}

// replenished reports whether what this node has set aside can be no bundle's last
// copy: each is served, has a majority of sound copies, and is here if it should be.
func replenished(c *census, bundles []names.Bundle, replicas int) bool {
	sound := c.where(func(n node) bool { return n.alive && !n.Damaged })
	return c.settled && !slices.ContainsFunc(bundles, func(b names.Bundle) bool {
		owner, says := c.owner(b.Number)
		// A copy from before the owner's claim may yet meet a gap.
		return says == nil || owner.Damaged || len(says.readyAmong(sound)) <= replicas/2 ||
			lists(says.Keepers, c.self) && c.me().Copies[b.Number].Flushed < says.Epoch
	})
}
