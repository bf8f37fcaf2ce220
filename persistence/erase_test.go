package persistence

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/names"
)

// fill gives a topic a key of every kind.
func (n *node) fill(topic names.Key) {
	due, entries := time.UnixMilli(1000), span(0, 2, 10)
	entries[1].DeliverAt = 1000
	n.commit(n.writer(Stream{Topic: topic}), Write{Event: []byte("e"), Entries: entries, Due: &due})
	n.fillStream(Stream{Topic: topic, ID: 1})
}

func (n *node) fillStream(s Stream) {
	w := n.writer(s)
	w.Commit(heavy, nil)
	w.Compact(func() []byte { return []byte("snapshot") })
	n.commit(w, event("e"))
	w.Close()
}

func TestEraseStreamsTouchesNothingElse(t *testing.T) {
	n := newNode(t)
	n.fill(topic)
	n.fill(names.Key{Namespace: topic.Namespace, Hash: topic.Hash, Incarnation: topic.Incarnation + 1})
	n.fillStream(Stream{Topic: topic, ID: 3})
	want := n.dump()
	erased := []uint64{2, math.MaxUint64}
	for _, id := range erased {
		n.fillStream(Stream{Topic: topic, ID: id})
	}

	n.commit(n.writer(stream), Write{EraseStreams: erased})

	require.Equal(t, want, n.dump())
}

func TestEraseTopicTouchesNothingElse(t *testing.T) {
	for _, incarnation := range []uint64{9, math.MaxUint64} {
		n := newNode(t)
		victim := names.Key{Namespace: 7, Hash: topic.Hash, Incarnation: incarnation}
		for _, neighbour := range []names.Key{
			{Namespace: 7, Hash: topic.Hash, Incarnation: incarnation - 1},
			{Namespace: 7, Hash: topic.Hash, Incarnation: incarnation + 1},
			{Namespace: 7, Hash: topic.Hash + 1},
			{Namespace: 8, Hash: topic.Hash, Incarnation: incarnation},
		} {
			n.fill(neighbour)
		}
		want := n.dump()
		n.fill(victim)

		n.EraseTopic(victim)
		n.settle()

		require.Equal(t, want, n.dump())
	}
}

func TestEraseTouchesNoOtherBundle(t *testing.T) {
	var bundles []names.Bundle
	for _, namespace := range []uint32{math.MaxUint32 - 1, math.MaxUint32} {
		for _, r := range names.Ranges(2) {
			bundles = append(bundles, names.Bundle{Number: uint32(len(bundles)), Namespace: namespace, Range: r})
		}
	}
	fill := func(n *node, b names.Bundle) {
		n.Journal = n.journal(n.log, b)
		for _, hash := range []uint32{b.Range.Lo, b.Range.Hi - 1, b.Range.Hi} {
			if b.Range.Contains(hash) {
				n.fill(names.Key{Namespace: b.Namespace, Hash: hash})
			}
		}
	}
	for _, victim := range bundles {
		n := newNode(t)
		for _, b := range bundles {
			if b != victim {
				fill(n, b)
			}
		}
		want := n.dump()
		fill(n, victim)

		n.box.await(n.Erase)

		require.Equal(t, want, n.dump(), "bundle %d", victim.Number)
	}
}

func TestNothingIsWrittenAfterErase(t *testing.T) {
	n := newNode(t)
	w := n.writer(stream)
	w.Commit(event("before"), nil)
	n.box.await(n.Erase)

	n.NextLedger()
	w.Commit(event("by an old writer"), nil)
	n.Open(stream).Commit(event("by a new writer"), nil)
	n.EraseTopic(topic)

	require.Empty(t, n.restart().dump())
}
