package cursors

import (
	"maps"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/geminga-mq/geminga/internal/entry"
)

func TestProgressAgreesWithAPlainSet(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := newPair()
		t.Repeat(map[string]func(*rapid.T){
			"edit": p.edit,
			"": func(t *rapid.T) {
				require.NoError(t, p.check())
				require.Equal(t, p.model, modelOf(p.Progress))

				unacked := slices.Sorted(maps.Keys(p.model))
				require.Equal(t, append(unacked, end)[0], p.Floor())
				for _, upTo := range []entry.Position{first, (first + end) / 2, end} {
					backlog, _ := slices.BinarySearch(unacked, upTo)
					require.EqualValues(t, backlog, p.Backlog(upTo))
				}

				set := roaring64.New()
				set.AddRange(uint64(first), uint64(end))
				p.DropAcked(set)
				require.EqualValues(t, len(unacked), set.GetCardinality())
				for _, pos := range unacked {
					require.True(t, set.Contains(uint64(pos)))
				}
			},
		})
	})
}

func TestRunsListsWholeRunsUpToTheLimit(t *testing.T) {
	e := Edit(NewProgress(0))
	for _, pos := range []entry.Position{0, 2, 3, 5, 6, 7, 9} {
		e.Ack(pos, nil)
	}
	require.Equal(t, []Run{{2, 3}, {5, 7}, {9, 9}}, e.Runs(10))
	require.Equal(t, []Run{{2, 3}, {5, 7}}, e.Runs(2))
}

func TestNoAckHoleIsDropped(t *testing.T) {
	const entries = 100_000
	e := Edit(NewProgress(0))
	for pos := entry.Position(1); pos < entries; pos += 2 {
		e.Ack(pos, nil)
	}
	snapshot := e.snapshot().encode()
	require.Less(t, len(snapshot), entries/4, "a hole costs about a bit for each entry")

	restored := NewProgress(0)
	require.NoError(t, restored.replay(snapshot))
	require.EqualValues(t, entries/2, restored.Backlog(entries))
	require.True(t, restored.acked.Equals(e.acked))
}
