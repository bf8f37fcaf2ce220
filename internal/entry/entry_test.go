package entry_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/geminga-mq/geminga/internal/entry"
)

func TestOnlyAChunkBeforeTheLastHasMore(t *testing.T) {
	require.False(t, entry.Chunk{}.More())
	require.False(t, entry.Chunk{Index: 0, Count: 1}.More())
	require.True(t, entry.Chunk{Index: 1, Count: 3}.More())
	require.False(t, entry.Chunk{Index: 2, Count: 3}.More())
}

func TestAckSetAgreesWithAListOfIndexes(t *testing.T) {
	indexes := func(s entry.AckSet) []int {
		set := []int{}
		for i := range 64 * len(s) {
			if s[i/64]>>(i%64)&1 == 1 {
				set = append(set, i)
			}
		}
		return set
	}
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOfN(rapid.Uint64(), 0, 3)
		a, b := entry.AckSet(words.Draw(t, "a")), entry.AckSet(words.Draw(t, "b"))
		inA, inB := indexes(a), indexes(b)
		inBoth := slices.DeleteFunc(slices.Clone(inA), func(i int) bool { return !slices.Contains(inB, i) })

		require.Equal(t, len(inA), a.Count())
		require.Equal(t, inBoth, indexes(a.And(b)))
		require.Equal(t, inA, indexes(a), "And changed its receiver")
		require.Equal(t, inB, indexes(b), "And changed its argument")
	})
}
