package balancer

import (
	"cmp"
	"math"
	"slices"
	"time"
)

const (
	// settleTime is how long a bundle stays with a new owner, whose measure of
	// its load starts at nothing.
	settleTime = 30 * time.Second
	// keeperBonus prefers a move that copies nothing to one that fits a little better.
	keeperBonus = 1.5
)

// A leveller moves bundles from heavy nodes to light ones. Each move narrows the
// gap between its two nodes, so the sum of squared weights falls, and with steady
// loads the moves end.
type leveller struct {
	weigh func(Load) float64
	// tolerance is the share of the mean weight by which a gap must exceed the
	// bundle that crosses it.
	tolerance float64
}

type scale struct {
	name    string
	weight  float64
	movable []Bundle
}

func (l leveller) Balance(s Snapshot) []Move {
	scales, byName, total := make([]*scale, len(s.Nodes)), map[string]*scale{}, 0.0
	for i, n := range s.Nodes {
		scales[i] = &scale{name: n.Name}
		byName[n.Name] = scales[i]
	}
	for _, b := range s.Bundles {
		if owner := byName[b.Owner]; owner != nil {
			owner.weight, total = owner.weight+l.weigh(b.Load), total+l.weigh(b.Load)
			if b.Owned >= settleTime {
				owner.movable = append(owner.movable, b)
			}
		}
	}
	margin := l.tolerance * total / float64(max(len(scales), 1))
	var moves []Move
	// A few for each node at a time keep copies and reconnects from piling up.
	for len(moves) < 2*len(scales) {
		slices.SortFunc(scales, func(a, b *scale) int { return cmp.Or(cmp.Compare(b.weight, a.weight), cmp.Compare(a.name, b.name)) })
		move, ok := l.shift(scales, margin)
		if !ok {
			break
		}
		moves = append(moves, move)
	}
	return moves
}

// shift moves one bundle to the last scale, from the first that has one to suit.
func (l leveller) shift(heaviestFirst []*scale, margin float64) (Move, bool) {
	to := heaviestFirst[len(heaviestFirst)-1]
	for _, from := range heaviestFirst {
		gap, best, bestGain := from.weight-to.weight, -1, 0.0
		if gap <= margin {
			break
		}
		for i, b := range from.movable {
			weight := l.weigh(b.Load)
			if weight >= gap-margin {
				continue
			}
			gain := gap - math.Abs(gap-2*weight)
			if slices.Contains(b.Keepers, to.name) {
				gain *= keeperBonus
			}
			if gain > bestGain {
				best, bestGain = i, gain
			}
		}
		if best >= 0 {
			b := from.movable[best]
			from.movable = slices.Delete(from.movable, best, best+1)
			from.weight, to.weight = from.weight-l.weigh(b.Load), to.weight+l.weigh(b.Load)
			return Move{Bundle: b.ID, To: to.name}, true
		}
	}
	return Move{}, false
}
