package persistence

import (
	"log/slog"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/names"
)

func TestABundleCountsOnFromWhicheverHadItsRange(t *testing.T) {
	store, err := Open(Options{FS: vfs.NewMem(), Dir: "data", Node: "a", EngineMemory: 4 << 20, Log: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	defer store.Close()
	halves, quarters := names.Ranges(2), names.Ranges(4)
	parent, neighbour := names.Bundle{Number: 1, Namespace: 1, Range: halves[0]}, names.Bundle{Number: 2, Namespace: 1, Range: halves[1]}
	first, second := names.Bundle{Number: 3, Namespace: 1, Range: quarters[0]}, names.Bundle{Number: 4, Namespace: 1, Range: quarters[1]}
	// The seal has given the second child a mark, and after a recovery the parent has served again.
	for _, m := range []mark{{second, 5}, {parent, 9}, {neighbour, 20}} {
		require.NoError(t, store.db.Set(markKey(m.bundle), m.encode(), pebble.NoSync))
	}
	for b, want := range map[names.Bundle]uint64{parent: 9, second: 9, first: 20, neighbour: 20} {
		m, stored, err := store.readMark(b)
		require.NoError(t, err)
		require.Equal(t, mark{b, want}, m)
		require.Equal(t, b != first, stored)
	}
}

func TestLedgerIDsGrowWhenASplitIsFinishedAfterARecovery(t *testing.T) {
	n, children := newNode(t), halves(bundle)
	require.NoError(t, n.store.Replica(Mark{Bundle: bundle}, &memChain{}).Write(t.Context(), Record{Seal: children}))
	require.NoError(t, n.store.Secede())
	// The catalog still lists the parent.
	n = n.restart()
	n.NextLedger()
	last := n.NextLedger()
	n.settle()

	// The first child's mark takes the place of the parent's.
	n.Journal = n.journal(n.log, children[0])
	n.settle()
	require.Greater(t, n.journal(n.log, children[1]).NextLedger(), last)
}
