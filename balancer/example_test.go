package balancer_test

import (
	"fmt"

	"github.com/geminga-mq/geminga/balancer"
)

// This balancer keeps one namespace on a node of its own choice, and evens out
// the rest among the others.
func ExampleFunc() {
	const namespace, node = "shop/payments", "n1"
	reserving := balancer.Func(func(s balancer.Snapshot) (moves []balancer.Move) {
		var rest balancer.Snapshot
		for _, n := range s.Nodes {
			if n.Name != node {
				rest.Nodes = append(rest.Nodes, n)
			}
		}
		for _, b := range s.Bundles {
			switch {
			case b.Namespace == namespace && b.Owner != node:
				moves = append(moves, balancer.Move{Bundle: b.ID, To: node})
			case b.Namespace != namespace && b.Owner == node && len(rest.Nodes) > 0:
				moves = append(moves, balancer.Move{Bundle: b.ID, To: rest.Nodes[0].Name})
			case b.Namespace != namespace:
				rest.Bundles = append(rest.Bundles, b)
			}
		}
		return append(moves, balancer.Even().Balance(rest)...)
	})

	fmt.Printf("%+v\n", reserving.Balance(balancer.Snapshot{
		Nodes: []balancer.Node{{Name: "n1"}, {Name: "n2"}},
		Bundles: []balancer.Bundle{
			{ID: 1, Namespace: "shop/payments", Owner: "n2"},
			{ID: 2, Namespace: "shop/mail", Owner: "n1"},
		},
	}))
	// Output: [{Bundle:1 To:n1} {Bundle:2 To:n2}]
}
