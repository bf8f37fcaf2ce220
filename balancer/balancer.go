// Package balancer decides which node owns which bundle.
//
// A [Balancer] is a pure function from a [Snapshot] of the cluster to moves. One
// node calls it every few seconds, while no move is under way. The cluster itself
// deals with failures, with draining nodes and with where copies are kept, so a
// balancer that is wrong can cost reconnects, and never data.
//
// Register your own with geminga.WithBalancer on every node, and name it in the
// setting cluster.balancer.
package balancer

import "time"

// A Balancer proposes moves. It must not keep or change the snapshot.
type Balancer interface {
	Balance(Snapshot) []Move
}

// Func makes a function a Balancer.
type Func func(Snapshot) []Move

// Balance calls f.
func (f Func) Balance(s Snapshot) []Move { return f(s) }

// A Snapshot holds the nodes that may own bundles, and the bundles that they own.
type Snapshot struct {
	Nodes   []Node
	Bundles []Bundle
}

// A Node is a live member that is not draining.
type Node struct{ Name, Zone string }

// A Bundle is a range of one namespace's topics.
type Bundle struct {
	// ID is never used for another bundle.
	ID               uint32
	Namespace, Range string
	Owner            string
	// Keepers have a copy, so a move to one of them copies nothing.
	Keepers []string
	Load    Load
	// Owned is how long Owner has had it.
	Owned time.Duration
}

// A Load is what a bundle costs its owner.
type Load struct {
	// Topics counts those whose actors run.
	Topics int
	// MessageRate and ByteRate are what is sent to it each second.
	MessageRate, ByteRate float64
}

// A Move gives a bundle to the node named To. A move that names no bundle or
// node of the snapshot is ignored.
type Move struct {
	Bundle uint32
	To     string
}

// Manual never moves a bundle.
func Manual() Balancer { return Func(func(Snapshot) []Move { return nil }) }

// Even gives every node the same number of bundles, to within one.
func Even() Balancer { return leveller{weigh: func(Load) float64 { return 1 }} }

// ByLoad evens out traffic and topics, and with neither, bundles. It leaves
// differences of up to a quarter of the mean, so that noise moves nothing.
func ByLoad() Balancer {
	return leveller{tolerance: 0.25, weigh: func(l Load) float64 {
		return 1 + float64(l.Topics)/100 + l.MessageRate/1000 + l.ByteRate/(1<<20)
	}}
}
