package idlers

import (
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/geminga-mq/geminga/actors/kit"
)

func TestBenchKeepsTheLastUsedThatFit(t *testing.T) {
	const limit = 10
	rapid.Check(t, func(t *rapid.T) {
		bench, seats := New(limit), make([]Seat, 6)
		for i := range seats {
			seats[i].Topic.ID = strconv.Itoa(i)
		}
		var order []kit.PID
		costs := map[kit.PID]int64{}
		sum := func() (total int64) {
			for _, pid := range order {
				total += costs[pid]
			}
			return total
		}
		t.Repeat(map[string]func(*rapid.T){"sit": func(t *rapid.T) {
			s, cost := &seats[rapid.IntRange(0, len(seats)-1).Draw(t, "topic")], rapid.Int64Range(0, limit+1).Draw(t, "cost")
			order = slices.DeleteFunc(order, func(pid kit.PID) bool { return pid == s.Topic })
			var out []kit.PID
			if costs[s.Topic] = cost; cost > 0 {
				for order = append(order, s.Topic); sum() > limit && len(order) > 1; order = order[1:] {
					out = append(out, order[0])
				}
			}
			require.Equal(t, out, bench.Sit(s, cost))
			require.Equal(t, sum(), bench.cost)
		}})
	})
}
