package persistence

import (
	"context"
	"errors"
	"hash/crc32"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/geminga-mq/geminga/internal/entry"
)

// objects are an Archive in memory.
type objects map[string][]byte

func (o objects) Fetch(_ context.Context, s Segment, _ []Segment) ([]byte, error) {
	if o[s.Name()] == nil {
		return nil, errors.New("no such object")
	}
	return o[s.Name()], s.Verify(o[s.Name()])
}

// archive moves the entries from from up to end, and keeps their local copy.
func (n *node) archive(w *Writer, from, end entry.Position, size int) (segments []Segment) {
	if n.store.archive == nil {
		n.store.UseArchive(objects{})
	}
	for from < end {
		s, object, err := n.Reader(topic).Pack(n.t.Context(), from, end, size)
		require.NoError(n.t, err)
		require.Equal(n.t, from, s.First)
		n.store.archive.(objects)[s.Name()], from, segments = object, s.Last+1, append(segments, s)
		n.commit(w, Write{Archive: &ArchiveWrite{Stored: []Segment{s}, Horizon: from}})
	}
	return segments
}

func TestReadsAreTheSameWhereverTheEntriesAre(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := newNode(t)
		w, all := drawTopic(t, n)
		archived := entry.Position(rapid.IntRange(0, len(all)).Draw(t, "archived"))
		n.archive(w, 0, archived, rapid.IntRange(1, 200<<10).Draw(t, "segment size"))
		evicted := entry.Position(rapid.IntRange(0, int(archived)).Draw(t, "evicted"))
		n.commit(w, Write{Archive: &ArchiveWrite{EvictBefore: evicted, Horizon: archived}})

		from, end := drawSpan(t, all)
		var got []entry.Entry
		for next, size := from, rapid.IntRange(1, 300<<10).Draw(t, "read size"); next < end; next = from + entry.Position(len(got)) {
			some, err := n.Reader(topic).Read(t.Context(), next, end, size)
			require.NoError(t, err)
			require.NotEmpty(t, some)
			got = append(got, some...)
		}
		requireEntries(t, all[from:end], got)
	})
}

// Ledgers, and so segments and evictions, end where they will, and not where blocks do.
func TestEveryCutOfABlockReadsEachEntryOnce(t *testing.T) {
	const stored = 9
	for archived := range entry.Position(stored + 1) {
		for _, segmentSize := range []int{1, math.MaxInt} {
			n := newNode(t)
			w := n.writer(stream)
			for first := entry.Position(0); first < stored; first += 3 {
				n.commit(w, Write{Entries: span(first, first+3, 1)})
			}
			n.archive(w, 0, archived/2, segmentSize)
			n.archive(w, archived/2, archived, segmentSize)
			for evicted := range archived + 1 {
				n.commit(w, Write{Archive: &ArchiveWrite{EvictBefore: evicted, Horizon: archived}})
				for end := range entry.Position(stored + 1) {
					for from := range end {
						var scanned []entry.Entry
						require.NoError(t, n.Reader(topic).Scan(t.Context(), from, end, func(run []entry.Entry) bool {
							scanned = append(scanned, run...)
							return true
						}))
						require.Equal(t, span(from, end, 1), scanned, "archived before %d, and evicted before %d", archived, evicted)
						require.Equal(t, scanned, n.read(from, end))
					}
				}
			}
		}
	}
}

func TestAGapAmongSegmentsIsAnError(t *testing.T) {
	n := newNode(t)
	w := n.writer(stream)
	n.commit(w, Write{Entries: span(0, 4, maxBlockSize)})
	segments := n.archive(w, 0, 3, 1)
	n.commit(w, Write{Archive: &ArchiveWrite{EvictBefore: 3, DropBefore: 1}})
	requireEntries(t, span(1, 4, maxBlockSize), n.read(0, 4))
	requireEntries(t, span(2, 4, maxBlockSize), n.read(2, 4))

	read := func() error {
		_, err := n.Reader(topic).Read(t.Context(), 1, 4, math.MaxInt)
		return err
	}
	delete(n.store.archive.(objects), segments[2].Name())
	require.ErrorIs(t, read(), ErrArchive)
	require.NoError(t, n.store.db.Delete(segmentKey(topic, 2), nil))
	require.ErrorContains(t, read(), "lacks entry 2")
	n.store.archive = nil
	require.ErrorContains(t, read(), "archive.kind is none")
}

func TestOnlyWhatTheHorizonHasPassedCanBeSpent(t *testing.T) {
	n := newNode(t)
	w := n.writer(stream)
	spent := func(s Segment) bool {
		spent, err := n.store.Spent(s)
		require.NoError(t, err)
		return spent
	}
	rival, next := Segment{Topic: topic, First: 0, Last: 4, Nonce: 1}, Segment{Topic: topic, First: 5, Last: 9, Nonce: 1}
	require.False(t, spent(rival), "a store that knows nothing of the topic")

	n.commit(w, Write{Entries: span(0, 10, 1)})
	recorded := n.archive(w, 0, 5, 1<<20)[0]
	require.Equal(t, []bool{false, true, false}, []bool{spent(recorded), spent(rival), spent(next)})
	n.commit(w, Write{Archive: &ArchiveWrite{DropBefore: 10, Horizon: 10}})
	require.Equal(t, []bool{true, true, true}, []bool{spent(recorded), spent(rival), spent(next)})
}

func TestAnyChangeToAnObjectIsNoticed(t *testing.T) {
	n := newNode(t)
	n.commit(n.writer(stream), Write{Entries: span(0, 3, 10)})
	s, object, err := n.Reader(topic).Pack(t.Context(), 0, 3, 1<<20)
	require.NoError(t, err)
	require.NoError(t, s.Verify(object))
	for i := range object {
		changed := slices.Clone(object)
		changed[i] ^= 4
		require.Error(t, s.Verify(changed))
		require.Error(t, s.Verify(object[:i]))
	}
	s.Topic.Incarnation++
	require.ErrorContains(t, s.Verify(object), "another segment")
}

// FuzzSegment gives any blocks a good header and checksum.
func FuzzSegment(f *testing.F) {
	block := appendBlock(nil, span(0, 3, 10))
	f.Add(append([]byte(key(nil).uint64(2).uint32(uint32(len(block)))), block...), uint8(2), Segment{Topic: topic, Last: 2}.Name())
	f.Fuzz(func(t *testing.T, blocks []byte, last uint8, name string) {
		if parsed, ok := ParseSegmentName(name); ok {
			require.Equal(t, name, parsed.Name())
		}
		s := Segment{Topic: topic, Last: entry.Position(last)}
		object := append(s.appendHeader(nil), blocks...)
		s.Checksum = crc32.Checksum(object, castagnoli)
		object = key(object).uint32(s.Checksum)
		s.Size = int64(len(object))
		require.NoError(t, s.Verify(object))
		var next entry.Position
		_, err := s.unpack(object, 0, math.MaxUint64, func(block []entry.Entry, _ int) bool {
			require.Equal(t, next, block[0].Position)
			next += entry.Position(len(block))
			return true
		})
		require.True(t, err != nil || next == s.Last+1)
	})
}
