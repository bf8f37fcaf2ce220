package persistence

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// A modelStream is the naive model of a stream, beside its real writer.
type modelStream struct {
	Stream
	writer *Writer
	want   History
	serial uint32
}

// unique returns size bytes that differ from all before, and from part to part.
func (m *modelStream) unique(size int) []byte {
	m.serial++
	return bytes.Repeat(append(binary.BigEndian.AppendUint32(nil, m.serial), 0xff), size/5+1)[:size]
}

func (m *modelStream) commit(size int) {
	e := m.unique(size)
	m.want.Events = append(m.want.Events, e)
	m.writer.Commit(Write{Event: e}, nil)
}

func (m *modelStream) compact(t tester, size int) {
	tail := 0
	for _, e := range m.want.Events {
		tail += eventWeight + len(e)
	}
	due, asked := tail >= max(minTail, len(m.want.Snapshot)), false
	m.writer.Compact(func() []byte {
		m.want, asked = History{Snapshot: m.unique(size)}, true
		return m.want.Snapshot
	})
	require.Equal(t, due, asked, "is a snapshot due?")
}

func (m *modelStream) replay(n *node) {
	var got History
	m.writer, got = n.replay(m.Stream)
	// require.Equal would print megabytes.
	require.Equal(n.t, m.want.Snapshot == nil, got.Snapshot == nil, "is there no snapshot?")
	require.True(n.t, bytes.Equal(m.want.Snapshot, got.Snapshot), "the snapshot differs")
	require.True(n.t, slices.EqualFunc(m.want.Events, got.Events, bytes.Equal), "the events differ")
}

// keys returns how many keys the stream needs.
func (m *modelStream) keys() int {
	keys := len(m.want.Events)
	if m.want.Snapshot != nil {
		keys++
	}
	if size := len(m.want.Snapshot); size > maxSnapshotPart {
		keys += (size + maxSnapshotPart - 1) / maxSnapshotPart
	}
	return keys
}

func (n *node) countKeys(s Stream) (keys int) {
	require.NoError(n.t, n.store.scan(s.key(), s.end(), func(_, _ []byte) error {
		keys++
		return nil
	}))
	return keys
}

func TestReplayEqualsTheModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := newNode(t)
		streams := []*modelStream{{Stream: stream}, {Stream: Stream{Topic: topic, ID: 1}, serial: 1 << 30}}
		replayAll := func() {
			for _, m := range streams {
				m.replay(n)
				require.Equal(t, m.keys(), n.countKeys(m.Stream), "keys were left behind")
			}
		}
		replayAll()
		for range rapid.IntRange(1, 20).Draw(t, "steps") {
			m := streams[rapid.IntRange(0, 1).Draw(t, "stream")]
			switch rapid.SampledFrom([]string{"commit", "compact", "commit", "compact", "replay", "restart"}).Draw(t, "step") {
			case "commit":
				m.commit(rapid.SampledFrom([]int{0, 10, minTail / 2, max(minTail, len(m.want.Snapshot))}).Draw(t, "event"))
			case "compact":
				m.compact(t, rapid.SampledFrom([]int{0, 100, maxSnapshotPart + 1, 2 * minTail}).Draw(t, "snapshot"))
			case "replay":
				m.replay(n)
			case "restart":
				n.settle()
				n = n.restart()
				replayAll()
			}
		}
		replayAll()
	})
}

func TestSnapshotsOfEverySizeReplaceEachOther(t *testing.T) {
	n, m := newNode(t), &modelStream{Stream: stream}
	m.replay(n)
	for _, size := range []int{maxSnapshotPart, 2*maxSnapshotPart + 1, 2 * maxSnapshotPart, 10, maxFrameSize + 1} {
		m.commit(max(minTail, len(m.want.Snapshot)))
		m.compact(t, size)
		m.commit(10)

		m.replay(n)
		require.Len(t, m.want.Snapshot, size)
		require.Equal(t, m.keys(), n.countKeys(stream))
	}
}

func TestSnapshotReplacesMoreEventsThanItDeletesOneByOne(t *testing.T) {
	n, m := newNode(t), &modelStream{Stream: stream}
	m.replay(n)
	for range maxPointDeletes + 1 {
		m.commit(1)
	}

	m.compact(t, 10)
	m.commit(1)

	m.replay(n)
	require.Equal(t, 2, n.countKeys(stream))
}

func TestUnfinishedSnapshotIsIgnoredAndThenRemoved(t *testing.T) {
	for name, later := range map[string][]int{"at the same event": nil, "after more events": {10}} {
		t.Run(name, func(t *testing.T) {
			n, m := newNode(t), &modelStream{Stream: stream}
			m.replay(n)
			log := n.hold()
			m.commit(minTail)
			// Only the first frame of its parts lands.
			m.writer.Compact(func() []byte { return make([]byte, maxFrameSize+1) })
			log.release()
			log.release()

			n = n.restart()
			m.replay(n)
			require.Greater(t, n.countKeys(stream), m.keys())

			for _, size := range later {
				m.commit(size)
			}
			m.compact(t, 10)
			m.replay(n)
			require.Equal(t, 1, n.countKeys(stream))
		})
	}
}

func TestAnEventLargerThanAFrameIsStoredWholeOrNotAtAll(t *testing.T) {
	n, large := newNode(t), make([]byte, maxFrameSize+1)
	first, second := filled(maxSnapshotPart+1, 1), filled(maxFrameSize+1, 2)
	w := n.writer(stream)
	n.box.await(func(done func()) { w.Record(large, func() []byte { return first }, done) })

	// Only the first frame of its parts lands.
	log := n.hold()
	w.Record(large, func() []byte { return second }, func() {})
	log.release()
	require.Empty(t, n.box, "it is confirmed too soon")

	n = n.restart()
	w, history := n.replay(stream)
	require.True(t, string(first) == string(history.Snapshot))

	w.Record(large, func() []byte { return []byte("third") }, nil)
	n.commit(w, event("later"))
	_, history = n.replay(stream)
	require.Equal(t, History{Snapshot: []byte("third"), Events: [][]byte{[]byte("later")}}, history)
	require.Equal(t, 2, n.countKeys(stream))
}

func TestReplayReportsDamage(t *testing.T) {
	for want, damage := range map[string]func(*builder){
		"event 1 is missing":                   func(b *builder) { b.delete(stream.eventKey(1)) },
		"part 1 of the snapshot is missing":    func(b *builder) { b.delete(stream.partsKey(1).uint32(1)) },
		"the snapshot's head has only 2 bytes": func(b *builder) { b.set(stream.headKey(), []byte{1, 2}) },
	} {
		n := newNode(t)
		w := n.writer(stream)
		w.Commit(heavy, nil)
		w.Compact(func() []byte { return make([]byte, maxSnapshotPart+1) })
		w.Commit(event("a"), nil)
		w.Commit(event("b"), nil)
		w.submit(0, damage, nil)

		_, err := n.Open(stream).Replay(t.Context(), n.box)

		require.EqualError(t, err, "replay stream 0 of topic 9: "+want)
	}
}
