package dispatchers

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/entry"
)

// A compacted subscription can have its place in ledgers that only the view has entries of.
func TestASkipWithinTheCompactedViewAcksNoMoreThanAsked(t *testing.T) {
	const trimmed, end = 4, 6
	for skipped := range int64(end + 1) {
		n := startNode(t, numbered(end, 1))
		n.send(Extent{Ledgers: entry.Ledgers{
			Past: []entry.Start{{Ledger: ledger}}, Trimmed: idOf(trimmed - 1), Starts: []entry.Start{{Ledger: ledger + 1, First: trimmed}}, End: end,
		}})
		place, err := kit.Ask[Place](t.Context(), n.system, n.dispatcher, Unacked{After: skipped})
		require.NoError(t, err)
		_, err = kit.Ask[kit.Done](t.Context(), n.system, n.dispatcher, Discard{Before: place.ID})
		require.NoError(t, err)
		stats, err := kit.Ask[Stats](t.Context(), n.system, n.dispatcher, Describe{})
		require.NoError(t, err)
		require.Equal(t, end-skipped, stats.Backlog)
	}
}
