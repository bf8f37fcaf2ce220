package cluster

import (
	"slices"
	"strings"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/balancer"
	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/persistence"
)

// A heartbeat is all that a node tells the others of itself.
type heartbeat struct {
	// ID is its data directory's, and Process that of its actor system.
	ID, Process         string
	Name, Zone, Version string
	// Cluster is empty until the node has joined one.
	Cluster, ClusterName string
	// Formats are the record formats that it reads.
	Formats   []int
	Placement kit.PID
	Observer  kit.PID
	URLs      URLs

	HasData bool // it has been a single node
	// Leaving is set while it hands its bundles over, and Gone once it has.
	Leaving, Gone bool
	Refusal       *fault.Error // why its disk takes no sends
	Damaged       bool         // its journal is

	// Removed are the ids that must not come back. They no longer have a catalog to tell them.
	Removed []string

	// Copying are the bundles that it is taking a copy of, with no failure so far.
	Copying []uint32

	Copies map[uint32]progress
	Owned  map[uint32]*ownership
}

// progress is how much of a bundle's log a copy holds, and how much durably.
type progress struct{ Applied, Flushed uint64 }

// An ownership is what an owner says of a bundle.
type ownership struct {
	Bundle  names.Bundle
	Epoch   uint64
	Keepers []persistence.Keeper
	Owned   time.Duration
	Load    balancer.Load
	// Busy is set while the bundle is being moved, split or copied.
	Busy bool
	// Actor is set for the catalog alone.
	Actor kit.PID
}

// A node is a member, or one that asks to be, as this node sees it.
type node struct {
	*heartbeat // its last; only ID and Name are known of one never heard
	member     bool
	state      catalog.MemberState
	alive      bool
	silence    time.Duration
}

func (n node) removed() bool { return n.state >= catalog.Removed }

// stays reports whether the node is to keep its copies.
func (n node) stays() bool { return n.member && n.state == catalog.Active }

// eligible reports whether the node may be given a bundle or a copy.
func (n node) eligible() bool { return n.stays() && n.alive && !n.Leaving && !n.Damaged }

// A census is the cluster at one moment. It never changes.
type census struct {
	self  string
	nodes []node // by id
	view  *catalog.View
	// settled is false until every live node has had time to be heard.
	settled  bool
	shaken   bool // a member has gone down of late
	outdated chan struct{}
}

func (c *census) node(id string) node {
	if i, ok := slices.BinarySearchFunc(c.nodes, id, func(n node, id string) int { return strings.Compare(n.ID, id) }); ok {
		return c.nodes[i]
	}
	return node{heartbeat: &heartbeat{ID: id, Name: id}}
}

func (c *census) me() node { return c.node(c.self) }

func (c *census) where(match func(node) bool) (found []node) {
	for _, n := range c.nodes {
		if match(n) {
			found = append(found, n)
		}
	}
	return found
}

func (c *census) members() []node {
	return c.where(func(n node) bool { return n.member && !n.removed() })
}

func (c *census) named(name string) (node, error) {
	for _, n := range c.members() {
		if n.Name == name {
			return n, nil
		}
	}
	return node{}, fault.New(fault.NotFound, "there is no node %.80q; `geminga cluster status` lists them", name)
}

// quorate reports whether this node hears a majority. One that does not is more
// likely cut off than right.
func (c *census) quorate() bool {
	balance := 0
	for _, n := range c.members() {
		if n.alive {
			balance++
		} else {
			balance--
		}
	}
	return balance > 0
}

// owner returns the live node that says it owns a bundle at the highest epoch.
func (c *census) owner(bundle uint32) (owner node, says *ownership) {
	for _, n := range c.nodes {
		if o := n.Owned[bundle]; o != nil && n.alive && (says == nil || o.Epoch > says.Epoch) {
			owner, says = n, o
		}
	}
	return owner, says
}

// furthest returns the longest that a live node says a bundle's log is.
func (c *census) furthest(bundle uint32) (sequence uint64) {
	for _, n := range c.nodes {
		if n.alive {
			sequence = max(sequence, n.Copies[bundle].Applied)
		}
	}
	return sequence
}

// refusal returns why no send can be stored: any node may be one of its keepers.
func (c *census) refusal() *fault.Error {
	for _, n := range c.nodes {
		if n.Refusal != nil && n.alive && n.stays() {
			return fault.New(n.Refusal.Kind, "node %s: %s", n.Name, n.Refusal.Text)
		}
	}
	return nil
}
