package cursors

import (
	"math"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/records"
)

func replayAll(t require.TestingT, p *Progress, events [][]byte) *Progress {
	for _, event := range events {
		require.NoError(t, p.replay(event))
		require.NoError(t, p.check())
	}
	return p
}

func TestReplayEqualsLiveState(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		live, cursor := newPair(), NewProgress(first)
		var journal [][]byte
		for range rapid.IntRange(1, 20).Draw(t, "changes") {
			change := live.change(t)
			require.NoError(t, cursor.apply(change))
			require.NoError(t, cursor.check())
			journal = append(journal, change.encode())
			if rapid.IntRange(0, 4).Draw(t, "snapshot") == 4 {
				journal = [][]byte{cursor.snapshot().encode()}
			}
			require.Equal(t, live.model, modelOf(cursor))
			require.Equal(t, live.model, modelOf(replayAll(t, NewProgress(first), journal)))
		}
	})
}

// The bitmap changes its form with the density of acks, and replay must accept each.
func TestSnapshotsOfAnyDensityReplay(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		e := Edit(NewProgress(0))
		for range rapid.IntRange(1, 4).Draw(t, "stretches") {
			from := e.Floor() + entry.Position(rapid.IntRange(0, 70_000).Draw(t, "from"))
			period := entry.Position(rapid.SampledFrom([]int{2, 3, 50, 5000}).Draw(t, "period"))
			for i := range entry.Position(rapid.SampledFrom([]int{10, 4096, 8192, 12_000}).Draw(t, "length")) {
				if i%period != 0 {
					e.Ack(from+i, nil)
				}
			}
			e.AckBefore(e.Floor() + entry.Position(rapid.IntRange(0, 5000).Draw(t, "raise")))
			restored := replayAll(t, NewProgress(0), [][]byte{e.snapshot().encode()})
			require.True(t, restored.acked.Equals(e.acked))
		}
	})
}

// A cursor that crashes may have stored changes that it did not answer, and is
// sent them again.
func TestApplyingARunTwiceEqualsOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		live := newPair()
		events := make([][]byte, rapid.IntRange(1, 12).Draw(t, "changes"))
		for i := range events {
			events[i] = live.change(t).encode()
		}
		stored := rapid.IntRange(0, len(events)).Draw(t, "stored")
		answered := rapid.IntRange(0, stored).Draw(t, "answered")

		p := replayAll(t, NewProgress(first), events[:stored])
		require.Equal(t, live.model, modelOf(replayAll(t, p, events[answered:])))
	})
}

func TestRepeatedAcksAreNoChange(t *testing.T) {
	e := Edit(NewProgress(5))
	e.Ack(7, nil)
	_, changed := e.Take()
	require.True(t, changed)

	e.Ack(7, nil)
	e.Ack(2, entry.AckSet{1})
	e.AckBefore(5)
	_, changed = e.Take()
	require.False(t, changed)
}

func damagedEvents() map[string][]byte {
	encode := func(restart bool, floor uint64, acked []byte) []byte {
		return Change{&records.CursorChange{Restart: restart, Floor: floor, Acked: acked}}.encode()
	}
	bitmap := func(positions ...uint64) []byte { return must(roaring64.BitmapOf(positions...).ToBytes()) }
	unsorted := bitmap(1, 2)
	unsorted[len(unsorted)-4] = 3
	return map[string][]byte{
		"no record":             {0xff},
		"short bitmap":          encode(false, 0, []byte{1}),
		"absurd bitmap size":    encode(false, 0, []byte{0, 0, 0, 0, 0, 0, 0, 0x40}),
		"unsorted bitmap":       encode(true, 0, unsorted),
		"acked floor":           encode(true, 5, bitmap(5)),
		"acked below the floor": encode(true, 5, bitmap(4)),
		"absurd position":       encode(false, 0, bitmap(math.MaxUint64)),
	}
}

func TestReplayRefusesDamage(t *testing.T) {
	for name, event := range damagedEvents() {
		t.Run(name, func(t *testing.T) { require.Error(t, NewProgress(0).replay(event)) })
	}
}

func FuzzReplay(f *testing.F) {
	sample := func() *Editor {
		e := Edit(NewProgress(2))
		e.Ack(4, nil)
		e.Ack(5, entry.AckSet{6})
		e.Redeliver(6)
		return e
	}
	change, _ := sample().Take()
	f.Add(change.encode())
	f.Add(sample().snapshot().encode())
	for _, event := range damagedEvents() {
		f.Add(event)
	}
	f.Fuzz(func(t *testing.T, event []byte) {
		p := sample().Progress
		if p.replay(event) != nil {
			return
		}
		require.NoError(t, p.check())
		restored := replayAll(t, NewProgress(0), [][]byte{p.snapshot().encode()})
		require.Equal(t, p.floor, restored.floor)
		require.True(t, p.acked.Equals(restored.acked))
		require.Equal(t, p.parts, restored.parts)
		require.Equal(t, p.redeliveries, restored.redeliveries)
	})
}
