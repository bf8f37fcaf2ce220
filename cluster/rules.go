package cluster

import (
	"cmp"
	"slices"
	"time"

	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/persistence"
)

const (
	// rankDelay spaces the claims of a bundle's keepers.
	rankDelay = 500 * time.Millisecond
	// claimGrace is how long a live node that ought to own a bundle has to say so.
	claimGrace = 3 * time.Second

	// A silent keeper is replaced after replaceAfter if another node is free. If
	// none is, it is struck off after strikeAfter, or once the log holds
	// strikeBytes for its sake. Until then it can come back without a new copy.
	replaceAfter = 30 * time.Second
	strikeAfter  = 10 * time.Minute
	strikeBytes  = 1 << 30
	// maxLogBytes stops a bundle's writes until its log can be trimmed.
	maxLogBytes = 4 << 30
)

// claimDelay returns how long this node lets a bundle be without an owner, and
// whether it may claim it at all.
func claimDelay(c *census, m persistence.Mark) (time.Duration, bool) {
	me, expected := c.me(), c.node(cmp.Or(m.Heir, m.Owner))
	if k, _ := m.Keeper(c.self); !k.Ready || me.Leaving || me.removed() || !c.settled || !c.quorate() {
		return 0, false
	}
	// An earlier owner may have erased a topic that an older view still lists.
	if m.Bundle != catalog.Bundle && c.view.Version() < m.Catalog {
		return 0, false
	}
	// If the log has lost records that another copy holds, it would take this claim.
	if c.furthest(m.Bundle.Number) > m.Sequence {
		return 0, false
	}
	if expected.ID == c.self {
		return 0, true
	}
	rank := slices.IndexFunc(successors(c, m), func(n node) bool { return n.ID == c.self })
	if rank < 0 {
		rank = len(m.Keepers)
	}
	delay := time.Duration(rank) * rankDelay
	if expected.alive && !expected.Leaving {
		delay += claimGrace
	}
	return delay, true
}

// successors ranks the keepers that could take a bundle over from its owner.
// The order turns with the bundle, so that a dead node's bundles spread.
func successors(c *census, m persistence.Mark) []node {
	var fit []node
	for _, k := range m.Keepers {
		if n := c.node(k.Node); k.Ready && n.eligible() && n.ID != m.Owner && n.holds(m.Bundle) {
			fit = append(fit, n)
		}
	}
	return rotate(fit, m.Bundle)
}

func (n node) holds(b names.Bundle) bool {
	_, ok := n.Copies[b.Number]
	return ok
}

func rotate(nodes []node, b names.Bundle) []node {
	turn := int(b.Number) % max(len(nodes), 1)
	return slices.Concat(nodes[turn:], nodes[:turn])
}

// zone counts a node that names none as a zone of its own.
func (n node) zone() string { return cmp.Or(n.Zone, "\x00"+n.ID) }

func inZone(nodes []node, zone string) (count int) {
	for _, n := range nodes {
		if n.zone() == zone {
			count++
		}
	}
	return count
}

// firstKeepers chooses the keepers of a new bundle, its first owner first. They
// may include dead members, which find the whole log when they are back.
func firstKeepers(c *census, b names.Bundle, replicas int) []string {
	candidates := slices.Concat(
		rotate(c.where(node.eligible), b),
		c.where(func(n node) bool { return n.member && !n.removed() && !n.eligible() }))
	var chosen []node
	for len(chosen) < replicas && len(candidates) > 0 {
		best := 0
		for i, n := range candidates {
			if n.eligible() && inZone(chosen, n.zone()) < inZone(chosen, candidates[best].zone()) {
				best = i
			}
		}
		chosen, candidates = append(chosen, candidates[best]), slices.Delete(candidates, best, best+1)
	}
	ids := make([]string, len(chosen))
	for i, n := range chosen {
		ids[i] = n.ID
	}
	return ids
}

// A review is what an owner knows when it looks at its keepers.
type review struct {
	*census
	mark     persistence.Mark
	replicas int
	heir     string // the node that the bundle is to move to, if any
	logBytes uint64
	// recent is a sequence that any keeper that keeps up has applied.
	recent uint64
}

// keepers returns the list after one more step, or nil if it is as it should be.
func (r review) keepers() []persistence.Keeper {
	list := slices.Clone(r.mark.Keepers)
	for i, k := range list {
		if n := r.node(k.Node); !k.Ready && n.alive && n.holds(r.mark.Bundle) && n.Copies[r.mark.Bundle.Number].Flushed >= k.Since {
			list[i].Ready = true
			return list
		}
	}
	if i := slices.IndexFunc(list, r.strikes); i >= 0 {
		return slices.Delete(list, i, i+1)
	}
	if joiner := r.joiner(); joiner != "" {
		return append(list, persistence.Keeper{Node: joiner, Since: r.mark.Sequence + 1})
	}
	if surplus := r.surplus(); surplus != "" {
		return slices.DeleteFunc(list, func(k persistence.Keeper) bool { return k.Node == surplus })
	}
	return nil
}

// sound reports whether a keeper could take over now.
func (r review) sound(k persistence.Keeper) bool {
	n := r.node(k.Node)
	return k.Ready && (k.Node == r.self || n.alive && n.holds(r.mark.Bundle) && n.Copies[r.mark.Bundle.Number].Applied >= r.recent)
}

func (r review) strikes(k persistence.Keeper) bool {
	n := r.node(k.Node)
	switch {
	case k.Node == r.self:
		return false
	case n.removed():
		return true
	case !k.Ready:
		// One that is getting its copy is waited for, even by a full log.
		return !n.alive && n.silence > replaceAfter || r.trimDue() && !slices.Contains(n.Copying, r.mark.Bundle.Number)
	case r.sound(k) || r.logBytes < strikeBytes && (n.alive || n.silence < strikeAfter):
		return false
	}
	return len(r.listed(r.sound)) > r.replicas/2
}

// trimDue reports whether the log is large, and only a joiner could keep it so.
func (r review) trimDue() bool {
	return r.logBytes >= strikeBytes && !slices.ContainsFunc(r.mark.Keepers, func(k persistence.Keeper) bool { return k.Ready && !r.sound(k) })
}

func (r review) listed(match func(persistence.Keeper) bool) (nodes []node) {
	for _, k := range r.mark.Keepers {
		if match(k) {
			nodes = append(nodes, r.node(k.Node))
		}
	}
	return nodes
}

// lasts reports whether a keeper counts towards the bundle's replicas.
func (r review) lasts(k persistence.Keeper) bool {
	n := r.node(k.Node)
	return n.stays() && (n.alive || n.silence < replaceAfter)
}

// joiner returns a node to list, if one is wanted.
func (r review) joiner() string {
	free := r.where(func(n node) bool {
		_, listed := r.mark.Keeper(n.ID)
		// Every member keeps the catalog.
		return !listed && (n.eligible() || r.mark.Bundle == catalog.Bundle && n.member && n.alive)
	})
	if len(free) == 0 || r.trimDue() {
		return ""
	}
	if r.mark.Bundle == catalog.Bundle {
		return free[0].ID
	}
	if slices.ContainsFunc(free, func(n node) bool { return n.ID == r.heir }) {
		return r.heir
	}
	lasting := r.listed(r.lasts)
	best := slices.MinFunc(rotate(free, r.mark.Bundle), func(a, b node) int {
		// Counts are coarse, or all owners would pick the same node at once.
		return cmp.Or(cmp.Compare(inZone(lasting, a.zone()), inZone(lasting, b.zone())), cmp.Compare(len(a.Copies)/8, len(b.Copies)/8))
	})
	spreads := len(lasting) == r.replicas && slices.ContainsFunc(lasting, func(n node) bool {
		return inZone(lasting, n.zone()) > inZone(lasting, best.zone())+1
	})
	if len(lasting) < r.replicas || spreads {
		return best.ID
	}
	return ""
}

// surplus returns a keeper that enough sound ones make needless, if there is one.
func (r review) surplus() string {
	good := r.listed(func(k persistence.Keeper) bool { return r.sound(k) && r.lasts(k) })
	if r.mark.Bundle == catalog.Bundle || len(good) < r.replicas || r.heir != "" {
		return ""
	}
	if spent := r.listed(func(k persistence.Keeper) bool { return k.Node != r.self && !r.lasts(k) }); len(spent) > 0 {
		return spent[0].ID
	}
	others := slices.DeleteFunc(slices.Clone(good), func(n node) bool { return n.ID == r.self })
	if len(good) == r.replicas {
		return ""
	}
	return slices.MaxFunc(rotate(others, r.mark.Bundle), func(a, b node) int {
		return cmp.Or(cmp.Compare(inZone(good, a.zone()), inZone(good, b.zone())), cmp.Compare(len(a.Copies), len(b.Copies)))
	}).ID
}

// trimFloor returns the last record that every listed keeper has durably, and
// the owner has applied.
func (r review) trimFloor() uint64 {
	floor := r.mark.Sequence
	for _, k := range r.mark.Keepers {
		floor = min(floor, r.node(k.Node).Copies[r.mark.Bundle.Number].Flushed)
	}
	return floor
}
