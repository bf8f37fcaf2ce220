package dispatchers

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/session"
)

func owners(p picker) []*consumer {
	all := make([]*consumer, math.MaxUint16+1)
	for s := range all {
		all[s] = p.pick(slot(s))
	}
	return all
}

func TestConsistentHashingMovesOnlyTheJoinersShare(t *testing.T) {
	// Consumers of one name must share the load too.
	twin := func() *consumer { return &consumer{Consumer: Consumer{Client: session.Client{Name: "worker"}}} }
	p := &consistent{}
	for range 3 {
		p.add(twin())
	}
	before, joiner := owners(p), twin()
	p.add(joiner)
	moved := 0
	for s, owner := range owners(p) {
		if owner != before[s] {
			require.Same(t, joiner, owner)
			moved++
		}
	}
	require.InEpsilon(t, len(before)/4, moved, 0.25)

	p.remove(joiner)
	for s, owner := range owners(p) {
		require.Same(t, before[s], owner)
	}
}
