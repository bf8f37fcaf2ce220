package cluster

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/balancer"
	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/persistence"
)

const (
	simReplicas = 3
	simZones    = 3
	// rampTime is how long a new owner's meter takes to show the whole rate.
	rampTime = 10 * time.Second
	// restRounds outlasts every delay after which a rule or a balancer acts.
	restRounds = int(replaceAfter/balanceInterval) + 2
)

// A world runs a balancer and the owners' rules, a balanceInterval to a round.
// All owners decide at once, from one census, and a copy takes one such step.
type world struct {
	t        *testing.T
	rng      *rand.Rand
	balancer balancer.Balancer
	noise    float64 // the share by which a measured rate may be off
	census
	bundles       []*simBundle
	moves, copies int
}

type simBundle struct {
	mark  persistence.Mark
	heir  string
	owned time.Duration
	rate  float64
}

func (w *world) join(count int) {
	for range count {
		w.nodes = append(w.nodes, liveNode(fmt.Sprintf("n%03d", len(w.nodes)), fmt.Sprint("z", len(w.nodes)%simZones)))
	}
}

// create gives a few bundles many times the traffic of most.
func (w *world) create(count int) {
	for i := range count {
		b := &simBundle{mark: persistence.Mark{Bundle: names.Bundle{Number: uint32(i + 1)}}, rate: 2000 * math.Exp(w.rng.NormFloat64())}
		for _, id := range firstKeepers(&w.census, b.mark.Bundle, simReplicas) {
			b.mark.Keepers = append(b.mark.Keepers, persistence.Keeper{Node: id, Ready: true})
			w.node(id).Copies[b.mark.Bundle.Number] = progress{}
		}
		b.mark.Owner = b.mark.Keepers[0].Node
		w.bundles = append(w.bundles, b)
	}
}

// govern returns the effect of an owner's round, or nil if it has none.
func (w *world) govern(b *simBundle) func() {
	if !w.node(b.mark.Owner).alive {
		heirs := successors(&w.census, b.mark)
		require.NotEmpty(w.t, heirs, "no keeper can take over")
		return func() { b.mark.Owner, b.heir, b.owned = heirs[0].ID, "", 0 }
	}
	w.self = b.mark.Owner
	r := review{census: &w.census, mark: b.mark, replicas: simReplicas}
	r.heir = r.chooseHeir(b.heir)
	if ending := r.ending(); ending != nil {
		return func() { b.mark.Owner, b.heir, b.owned = ending.Heir, "", 0 }
	}
	next := r.keepers()
	if next == nil {
		return nil
	}
	if sound := countIf(next, r.sound); sound <= simReplicas/2 {
		require.Failf(w.t, "no majority is ready", "%s, then %s", written(b.mark.Keepers), written(next))
	}
	return func() { w.relist(b, next) }
}

func (w *world) relist(b *simBundle, next []persistence.Keeper) {
	for _, k := range b.mark.Keepers {
		if !lists(next, k.Node) {
			delete(w.node(k.Node).Copies, b.mark.Bundle.Number)
		}
	}
	b.mark.Keepers, b.mark.Sequence = next, b.mark.Sequence+1
	if last := next[len(next)-1]; last.Since == b.mark.Sequence {
		w.node(last.Node).Copies[b.mark.Bundle.Number] = progress{Applied: last.Since, Flushed: last.Since}
		w.copies++
	}
}

// settle lets the owners of some bundles act until they rest, and reports whether any has.
func (w *world) settle(busy []*simBundle) (acted bool) {
	for steps := 0; len(busy) > 0; steps++ {
		require.Less(w.t, steps, 20, "keepers flap")
		var effects []func()
		busy = slices.DeleteFunc(slices.Clone(busy), func(b *simBundle) bool {
			effect := w.govern(b)
			if effect != nil {
				effects = append(effects, effect)
			}
			return effect == nil
		})
		for _, effect := range effects {
			effect()
			acted = true
		}
	}
	return acted
}

// round reports whether anything has changed. To save time it leaves out the
// owners that have no wish and no keeper in trouble.
func (w *world) round() bool {
	var (
		s        balancer.Snapshot
		troubled []*simBundle
	)
	for i := range w.nodes {
		if n := &w.nodes[i]; n.eligible() {
			s.Nodes = append(s.Nodes, balancer.Node{Name: n.Name, Zone: n.Zone})
		} else {
			if !n.alive {
				n.silence += balanceInterval
			}
			for number := range n.Copies {
				troubled = append(troubled, w.bundles[number-1])
			}
		}
	}
	slices.SortFunc(troubled, func(a, b *simBundle) int { return int(a.mark.Bundle.Number) - int(b.mark.Bundle.Number) })
	acted := w.settle(slices.Compact(troubled))
	s.Bundles = make([]balancer.Bundle, len(w.bundles))
	for i, b := range w.bundles {
		b.owned += balanceInterval
		rate := b.rate * min(1, b.owned.Seconds()/rampTime.Seconds()) * (1 + w.noise*(2*w.rng.Float64()-1))
		keepers := make([]string, len(b.mark.Keepers))
		for j, k := range b.mark.Keepers {
			keepers[j] = k.Node
		}
		s.Bundles[i] = balancer.Bundle{ID: b.mark.Bundle.Number, Owner: b.mark.Owner, Keepers: keepers, Owned: b.owned, Load: balancer.Load{MessageRate: rate}}
	}
	var moved []*simBundle
	for _, move := range w.balancer.Balance(s) {
		b := w.bundles[move.Bundle-1]
		b.heir, moved = move.To, append(moved, b)
	}
	w.moves += len(moved)
	return w.settle(moved) || acted
}

// converge runs until nothing has changed for restRounds, and checks where that is.
func (w *world) converge(event string, weigh func(*simBundle) float64, slack float64) {
	w.moves, w.copies = 0, 0
	rounds := 0
	for round := 1; round <= rounds+restRounds; round++ {
		if w.round() {
			rounds = round
		}
		require.Less(w.t, rounds, 60, "after %s, bundles never rest", event)
	}
	weights, total, heaviest := map[string]float64{}, 0.0, 0.0
	for _, b := range w.bundles {
		weights[b.mark.Owner], total, heaviest = weights[b.mark.Owner]+weigh(b), total+weigh(b), max(heaviest, weigh(b))
		keepers := review{census: &w.census, mark: b.mark}.listed(func(k persistence.Keeper) bool { return k.Ready })
		if len(b.mark.Keepers) != simReplicas || countIf(keepers, func(n node) bool { return n.eligible() && inZone(keepers, n.Zone) == 1 }) != simReplicas {
			require.Failf(w.t, "keepers are not ready, one in each zone", "after %s: %s", event, written(b.mark.Keepers))
		}
	}
	var loads, held []float64
	for _, n := range w.where(node.eligible) {
		loads, held = append(loads, weights[n.ID]), append(held, float64(len(n.Copies)))
	}
	mean, meanHeld := total/float64(len(loads)), float64(simReplicas*len(w.bundles))/float64(len(held))
	w.t.Logf("%-8s %2d rounds, %4d moves, %4d copies made; of the mean, a node owns %.2f to %.2f, and keeps %.2f to %.2f",
		event, rounds, w.moves, w.copies, slices.Min(loads)/mean, slices.Max(loads)/mean, slices.Min(held)/meanHeld, slices.Max(held)/meanHeld)
	require.LessOrEqual(w.t, slices.Max(loads)-slices.Min(loads), slack*mean+heaviest, "after %s", event)
}

func TestBundlesAndKeepersConvergeAndRest(t *testing.T) {
	byCount, byRate := func(*simBundle) float64 { return 1 }, func(b *simBundle) float64 { return 1 + b.rate/1000 }
	for _, tt := range []struct {
		balancer       string
		nodes, bundles int
		noise          float64
	}{
		{"even", 3, 64, 0}, {"even", 30, 1000, 0},
		{"load", 3, 64, 0}, {"load", 3, 64, 0.2}, {"load", 9, 256, 0.2}, {"load", 30, 1000, 0.2}, {"load", 91, 10_000, 0.2},
	} {
		t.Run(fmt.Sprintf("%+v", tt), func(t *testing.T) {
			w := &world{t: t, rng: rand.New(rand.NewPCG(1, 2)), balancer: balancer.ByLoad(), noise: tt.noise, census: census{view: emptyView()}}
			weigh, slack := byRate, 0.25
			if tt.balancer == "even" {
				w.balancer, weigh, slack = balancer.Even(), byCount, 0
			}
			w.join(tt.nodes)
			w.create(tt.bundles)
			w.converge("birth", weigh, slack)
			w.join(min(tt.nodes, 9))
			w.converge("joining", weigh, slack)
			w.nodes[0].state = catalog.Draining
			w.converge("a drain", weigh, slack)
			w.nodes[1].alive = false
			w.converge("a death", weigh, slack)

			require.False(t, w.settle(w.bundles), "an owner is not at rest")
			w.moves = 0
			const quiet = 60
			for range quiet {
				w.round()
			}
			t.Logf("%d moves in %d more rounds", w.moves, quiet)
			// Noise may find a move that was nearly worth making, but not keep finding them.
			require.LessOrEqual(t, float64(w.moves), math.Ceil(tt.noise*float64(len(w.nodes))))
		})
	}
}
