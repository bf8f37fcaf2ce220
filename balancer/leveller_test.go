package balancer

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// rates holds the message rates of each node's bundles.
type rates map[string][]float64

// snapshot numbers the bundles from 1, in the order of their nodes' names.
func (r rates) snapshot() (s Snapshot) {
	for _, name := range slices.Sorted(maps.Keys(r)) {
		s.Nodes = append(s.Nodes, Node{Name: name})
		for _, rate := range r[name] {
			s.Bundles = append(s.Bundles, Bundle{ID: uint32(len(s.Bundles) + 1), Owner: name, Owned: settleTime, Load: Load{MessageRate: rate}})
		}
	}
	return s
}

func TestMoves(t *testing.T) {
	for _, tt := range []struct {
		story    string
		balancer Balancer
		rates    rates
		change   func([]Bundle)
		want     []Move
	}{
		{"no nodes", ByLoad(), nil, nil, nil},
		{"one node", ByLoad(), rates{"a": {1, 2}}, nil, nil},
		{"manual", Manual(), rates{"a": {0, 0, 0, 0}, "b": nil}, nil, nil},
		{"even halves", Even(), rates{"a": {0, 0, 0, 0}, "b": nil}, nil, []Move{{1, "b"}, {2, "b"}}},
		{"even leaves an odd one, and any load", Even(), rates{"a": {9e6, 9e6}, "b": {0}}, nil, nil},
		{"a copy is preferred", Even(), rates{"a": {0, 0}, "b": nil}, func(b []Bundle) { b[1].Keepers = []string{"b"} }, []Move{{2, "b"}}},
		{"a new owner keeps it", Even(), rates{"a": {0, 0}, "b": nil}, func(b []Bundle) { b[0].Owned, b[1].Owned = 0, settleTime-1 }, nil},
		{"an owner that is not listed", Even(), rates{"a": {0, 0}, "b": nil}, func(b []Bundle) { b[0].Owner = "x" }, nil},
		{"load takes the best fit", ByLoad(), rates{"a": {1e4, 5e4, 3e4}, "b": {0}}, nil, []Move{{2, "b"}}},
		{"a lone hot bundle stays", ByLoad(), rates{"a": {1e6}, "b": {0}}, nil, nil},
		{"a small difference stays", ByLoad(), rates{"a": {1e5, 1e4, 1e4}, "b": {1e5}}, nil, nil},
		{"bytes count", ByLoad(), rates{"a": {0, 0}, "b": {0, 0}}, func(b []Bundle) { b[0].Load.ByteRate, b[1].Load.ByteRate = 1e8, 1e8 }, []Move{{1, "b"}}},
		{"topics count", ByLoad(), rates{"a": {0, 0}, "b": {0, 0}}, func(b []Bundle) { b[2].Load.Topics, b[3].Load.Topics = 5000, 5000 }, []Move{{3, "a"}}},
	} {
		s := tt.rates.snapshot()
		if tt.change != nil {
			tt.change(s.Bundles)
		}
		require.Equal(t, tt.want, tt.balancer.Balance(s), tt.story)
	}
}

func TestMovesAreFewAndComeToAnEnd(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		given := rates(rapid.MapOfN(rapid.StringMatching("[a-f]"), rapid.SliceOfN(rapid.Float64Range(0, 1e5), 0, 30), 1, 6).Draw(t, "rates"))
		b, s := rapid.SampledFrom([]Balancer{Even(), ByLoad()}).Draw(t, "balancer"), given.snapshot()
		moves := b.Balance(s)
		require.Equal(t, given.snapshot(), s)
		for rounds := 0; len(moves) > 0; rounds, moves = rounds+1, b.Balance(s) {
			require.Less(t, rounds, 50)
			require.LessOrEqual(t, len(moves), 2*len(s.Nodes))
			for _, move := range moves {
				require.Contains(t, given, move.To)
				require.NotEqual(t, s.Bundles[move.Bundle-1].Owner, move.To)
				s.Bundles[move.Bundle-1].Owner = move.To
			}
		}
	})
}
