package cluster

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/balancer"
	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/persistence"
)

// A Placement knows where bundles run. Any goroutine may use it, and its
// methods may wait. Those that fail with fault.Unavailable can be tried again.
type Placement interface {
	// Find returns a topic's actor, which it starts if need be.
	Find(ctx context.Context, topic names.Ref) (kit.PID, error)
	// Owner returns the node that serves a bundle, or nil if it is this one.
	Owner(ctx context.Context, b names.Bundle) (*URLs, error)
	// Destination returns the pulsar:// address of the node that this one is
	// handing a bundle to, if it is. It does not wait.
	Destination(b names.Bundle) URLs
	// Move unloads a bundle and gives it to the node of that name, or to any.
	Move(ctx context.Context, b names.Bundle, to string) error
	// Split divides a bundle in two, the second beginning at the given hash.
	Split(ctx context.Context, b names.Bundle, at uint32) error
	// Prune has the bundles of deleted namespaces erased, and does not wait.
	Prune()
	// Sync waits until this node's catalog holds every change made so far.
	Sync(ctx context.Context) error
	// Cut takes all data at one moment, for a backup. It tries for as long as ctx lasts.
	Cut(ctx context.Context) (*Cut, error)
	Status() Status
	// Measure registers the metrics of nodes and bundles.
	Measure(prometheus.Registerer)
}

// NewTopic builds a topic's actor, which tells bundle when it is topics.Resting.
type NewTopic func(ref names.Ref, journal *persistence.Journal, bundle kit.PID, c *catalog.Catalog) kit.Actor

// URLs are where clients reach a node. Those that it does not offer are empty.
type URLs struct{ Pulsar, HTTP, PulsarTLS, HTTPS string }

// A Status is what a node knows of its cluster.
type Status struct {
	Self     string // the node's name
	Replicas int
	Nodes    []NodeStatus
	Bundles  []BundleStatus // in a cluster, only those in use
}

// A NodeStatus describes a member.
type NodeStatus struct {
	Name, Zone, Version string
	Alive, Draining     bool
	URLs                URLs
}

// A BundleStatus describes a bundle. Its nodes are given by name.
type BundleStatus struct {
	Namespace string
	Range     names.Range
	Owner     string // empty while it has none
	// Keepers are ready, and Joining are taking a copy.
	Keepers, Joining []string
	Load             balancer.Load
}

// activate asks a bundle for a topic's actor, and locate a node for a bundle's.
// Both are answered with active, whose actor was running then. Watch it.
type (
	activate struct{ Topic names.Ref }
	locate   struct{ Bundle names.Bundle }
	active   struct{ PID kit.PID }
)

// find asks a node's placement actor for a topic.
func find(ctx context.Context, system *kit.System, placement kit.PID, topic names.Ref) (kit.PID, error) {
	bundle, err := kit.Ask[active](ctx, system, placement, locate{topic.Bundle})
	if err != nil {
		return kit.PID{}, err
	}
	found, err := kit.Ask[active](ctx, system, bundle.PID, activate{topic})
	return found.PID, err
}

func activeOrWhyNot(child *kit.Child, what string) any {
	switch pid := child.PID(); {
	case child.Parked():
		return fault.New(fault.Internal, "%s keeps crashing and is parked; see the node's log, mend the cause and restart the actor", what)
	case pid.IsZero():
		return fault.New(fault.Unavailable, "%s is restarting; try again", what)
	default:
		return active{pid}
	}
}

var errMoving = fault.New(fault.Unavailable, "the topic's bundle is moving; try again")
