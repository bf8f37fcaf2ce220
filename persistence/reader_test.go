package persistence

import (
	"cmp"
	"context"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/geminga-mq/geminga/internal/entry"
)

// drawTopic stores random entries, between two topics that must never show.
func drawTopic(t *rapid.T, n *node) (w *Writer, all []entry.Entry) {
	for _, incarnation := range []uint64{topic.Incarnation - 1, topic.Incarnation + 1} {
		neighbour, entries := stream, span(0, 50, 1)
		neighbour.Topic.Incarnation, entries[0].DeliverAt = incarnation, 1
		n.writer(neighbour).Commit(Write{Entries: entries}, nil)
	}
	w = n.writer(stream)
	for _, count := range rapid.SliceOfN(rapid.IntRange(1, 6), 0, 6).Draw(t, "writes") {
		for range count {
			size := rapid.SampledFrom([]int{0, 10, maxBlockSize / 2, maxBlockSize + 1}).Draw(t, "size")
			e := span(entry.Position(len(all)), entry.Position(len(all)+1), size)[0]
			e.PublishTime = rapid.Int64Range(0, 20).Draw(t, "published")
			e.DeliverAt = rapid.Int64Range(-1, 5).Draw(t, "due")
			all = append(all, e)
		}
		w.Commit(Write{Entries: all[len(all)-count:]}, nil)
	}
	n.settle()
	return w, all
}

func drawSpan(t *rapid.T, all []entry.Entry) (from, end entry.Position) {
	last := rapid.IntRange(0, len(all)).Draw(t, "end")
	return entry.Position(rapid.IntRange(0, last).Draw(t, "from")), entry.Position(last)
}

func requireEntries(t tester, want, got []entry.Entry) {
	require.Equal(t, len(want), len(got))
	for i := range want {
		require.Equal(t, want[i].Position, got[i].Position)
		require.Equal(t, want[i].Header, got[i].Header)
		require.Equal(t, want[i].Data, got[i].Data)
	}
}

func TestReadsOfAnySizeReturnWhatWasWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := newNode(t)
		_, all := drawTopic(t, n)
		from, end := drawSpan(t, all)
		maxBytes := rapid.SampledFrom([]int{math.MaxInt, 0, 100, maxBlockSize}).Draw(t, "maxBytes")

		var got []entry.Entry
		for p := from; p < end; p = from + entry.Position(len(got)) {
			entries, err := n.Reader(topic).Read(t.Context(), p, end, maxBytes)
			require.NoError(t, err)
			require.NotEmpty(t, entries)
			size := 0
			for _, e := range entries {
				size += len(e.Data)
			}
			require.LessOrEqual(t, size-(maxBlockSize+1), maxBytes, "more than a block too much")
			got = append(got, entries...)
		}

		requireEntries(t, all[from:end], got)
	})
}

func TestSearchEqualsALinearSearch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := newNode(t)
		_, all := drawTopic(t, n)
		from, end := drawSpan(t, all)
		for _, at := range []int64{0, 5, 15, 21} {
			want := from
			for want < end && all[want].PublishTime < at {
				want++
			}

			got, err := n.Reader(topic).Search(t.Context(), from, end, at)

			require.NoError(t, err)
			require.Equal(t, want, got, "time %d", at)
		}
	})
}

func TestDelaysPagesThroughTheSortedIndex(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := newNode(t)
		w, all := drawTopic(t, n)
		trim := rapid.Int64Range(0, 3).Draw(t, "trim")
		n.commit(w, Write{TrimDelaysBefore: trim})
		now, limit := rapid.Int64Range(0, 6).Draw(t, "now"), rapid.IntRange(1, 5).Draw(t, "limit")
		rows := []Delay{}
		for _, e := range all {
			if e.DeliverAt > 0 && e.DeliverAt >= trim {
				rows = append(rows, Delay{e.DeliverAt, e.Position})
			}
		}
		slices.SortStableFunc(rows, func(a, b Delay) int { return cmp.Compare(a.Due, b.Due) })

		for from := (Delay{}); ; {
			var want []Delay
			for len(rows) > 0 && rows[0].Due <= now && len(want) < limit {
				want, rows = append(want, rows[0]), rows[1:]
			}
			got, next, err := n.Reader(topic).Delays(from, now, limit)
			require.NoError(t, err)
			require.Equal(t, want, got)
			require.Equal(t, append(rows, Delay{})[0].Due, next)
			if len(got) == 0 {
				return
			}
			from = got[len(got)-1]
			from.Position++
		}
	})
}

func TestTrimDropsOnlyWholeBlocksOfItsTopic(t *testing.T) {
	for before, first := range map[entry.Position]entry.Position{2: 0, 3: 3, 4: 3, 6: 6, 99: 6} {
		n := newNode(t)
		for _, neighbour := range []uint64{topic.Incarnation - 1, topic.Incarnation + 1} {
			other := topic
			other.Incarnation = neighbour
			n.fill(other)
		}
		w, others := n.writer(stream), n.dump()
		w.Commit(Write{Entries: span(0, 3, 1)}, nil)
		w.Commit(Write{Entries: span(3, 6, 1)}, nil)

		n.commit(w, Write{TrimBefore: before, TrimDelaysBefore: math.MaxInt64})

		require.Equal(t, span(first, 6, 1), n.read(0, 6), "trim before %d", before)
		require.Subset(t, n.dump(), others)
	}
}

func TestReadReportsDamage(t *testing.T) {
	for want, damage := range map[string]func(*builder){
		"entry 1 is missing":            func(b *builder) { b.delete(blockKey(topic, 1)) },
		"a block of entries is damaged": func(b *builder) { b.set(blockKey(topic, 1), []byte{0}) },
	} {
		n := newNode(t)
		w := n.writer(stream)
		w.Commit(Write{Entries: span(0, 3, maxBlockSize)}, nil)
		w.submit(0, damage, nil)
		n.settle()

		_, err := n.Reader(topic).Read(t.Context(), 0, 3, math.MaxInt)

		require.EqualError(t, err, "read topic 9 from position 0: "+want)
	}
}

func TestReadEndsWithItsContext(t *testing.T) {
	n := newNode(t)
	n.commit(n.writer(stream), Write{Entries: span(0, 3, maxBlockSize)})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()

	_, err := n.Reader(topic).Read(ctx, 0, 3, math.MaxInt)

	require.ErrorIs(t, err, context.Canceled)
}
