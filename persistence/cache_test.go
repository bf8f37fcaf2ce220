package persistence

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/geminga-mq/geminga/internal/entry"
)

func drawRun(t *rapid.T) []entry.Entry {
	from := entry.Position(rapid.IntRange(0, 15).Draw(t, "from"))
	return span(from, from+entry.Position(rapid.IntRange(1, 8).Draw(t, "count")), 100)
}

func TestCacheWithRoomFindsAllThatItWasGiven(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		type place struct {
			reader   uint64
			position entry.Position
		}
		c, given := newCache(math.MaxInt64), map[place]bool{}
		for range rapid.IntRange(1, 10).Draw(t, "runs") {
			reader, entries := rapid.Uint64Range(0, 1).Draw(t, "reader"), drawRun(t)
			c.add(reader, entries)
			for _, e := range entries {
				given[place{reader, e.Position}] = true
			}
		}

		for reader := range uint64(2) {
			for p := range entry.Position(25) {
				got := c.get(reader, p)
				require.Equal(t, given[place{reader, p}], got != nil, "is %d cached?", p)
				require.Equal(t, span(p, p+entry.Position(len(got)), 100), got)
			}
		}
	})
}

func TestCacheStaysWithinItsLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := newCache(rapid.Int64Range(0, 5000).Draw(t, "limit"))
		for range 20 {
			entries := drawRun(t)

			c.addTo(rapid.SampledFrom([]*arrivals{&c.written, &c.read}).Draw(t, "kind"), 1, entries)

			var held int64
			all := slices.Concat(c.written.runs, c.read.runs)
			for _, r := range all {
				held += r.size()
			}
			require.Equal(t, held, c.size())
			require.True(t, held <= c.limit || len(all) == 1, "it holds %d bytes", held)
			c.runs.Ascend(func(r run) bool {
				counted := func(a arrival) bool { return &a.entries[0] == &r.entries[0] }
				require.True(t, slices.ContainsFunc(all, counted), "a run is held and not counted")
				return true
			})
			require.NotNil(t, c.get(1, entries[0].Position), "the newest run is always there")
		}
	})
}

func TestCacheDropsTheOldestRunFirst(t *testing.T) {
	c := newCache(2 * run{entries: span(0, 1, 100)}.size())

	for _, p := range []entry.Position{5, 1, 3} {
		c.add(1, span(p, p+1, 100))
	}

	require.Nil(t, c.get(1, 5))
	require.NotNil(t, c.get(1, 1))
	require.NotNil(t, c.get(1, 3))
}

func TestCatchingUpLeavesHalfOfTheCacheToWhatWasWritten(t *testing.T) {
	const fit, tail, behind = 10, 1, 2
	c := newCache(fit * run{entries: span(0, 1, 100)}.size())
	cached := func(reader uint64) (n int) {
		for p := range entry.Position(100) {
			n += len(c.get(reader, p))
		}
		return n
	}
	for p := range entry.Position(fit) {
		c.add(tail, span(p, p+1, 100))
	}

	for p := range entry.Position(100) {
		c.addRead(behind, span(p, p+1, 100))
	}
	require.Equal(t, []int{fit / 2, fit / 2}, []int{cached(tail), cached(behind)})

	for p := range entry.Position(fit) {
		c.add(tail, span(fit+p, fit+p+1, 100))
	}
	require.Equal(t, fit, cached(tail), "once the reader is done, writes get all of it back")
}

func TestCacheKeepsARunWhenTheOneThatItReplacedGoes(t *testing.T) {
	wide := span(0, 4, 100)
	c := newCache(run{entries: wide}.size() + run{entries: wide[3:]}.size())

	c.add(1, wide[3:])
	c.add(1, wide)
	c.add(1, span(4, 5, 100))

	require.Equal(t, wide, c.get(1, 0))
}

func TestReadersShareNoCachedEntries(t *testing.T) {
	n := newNode(t)
	before := n.Reader(topic)

	before.Remember(nil)
	before.Remember(span(0, 3, 1))

	require.Equal(t, span(1, 3, 1), before.Cached(1))
	require.Nil(t, n.Reader(topic).Cached(1))
}

func TestReadCachesOnlyWholeBlocks(t *testing.T) {
	n := newNode(t)
	w, r := n.writer(stream), n.Reader(topic)
	w.Commit(Write{Entries: span(0, 3, 1)}, nil)
	n.commit(w, Write{Entries: span(3, 6, 1)})

	_, err := r.Read(t.Context(), 1, 4, math.MaxInt)

	require.NoError(t, err)
	require.Equal(t, span(0, 3, 1), r.Cached(0))
	require.Nil(t, r.Cached(3), "it would hold its whole block in memory, uncounted")
}
