package persistence

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/names"
)

func TestWritesShareAFrameAndContinueInOrder(t *testing.T) {
	n := newNode(t)
	a, b := n.writer(stream), n.writer(Stream{Topic: topic, ID: 1})
	log := n.hold()
	var order []int

	a.Commit(event("in flight"), func() { order = append(order, 1) })
	b.Commit(event("waits"), func() { order = append(order, 2) })
	a.Commit(Write{}, func() { order = append(order, 3) })
	require.Empty(t, n.box)

	log.release()
	(<-n.box)()
	require.Equal(t, []int{1}, order)

	log.release()
	(<-n.box)()
	require.Equal(t, []int{1, 2, 3}, order)
	require.Empty(t, log.held)
}

func TestFramesAreCutBetweenWrites(t *testing.T) {
	const mib = 1 << 20
	n := newNode(t)
	w := n.writer(stream)
	log := n.hold()

	for _, size := range []int{1, 3, 3, 3, 9, 1} {
		w.Commit(Write{Event: make([]byte, size*mib)}, nil)
	}

	for _, want := range []int{1, 6, 3, 9, 1} {
		require.Equal(t, want, log.release()/mib)
	}
}

func TestNewWriterSeesEarlierWritesAndFencesTheirWriter(t *testing.T) {
	n := newNode(t)
	old := n.writer(stream)
	old.Commit(heavy, nil)

	current, history := n.replay(stream)
	old.Commit(event("late"), func() { t.Error("a fenced write was confirmed") })
	old.Compact(func() []byte { return []byte("stale") })
	old.Close()
	n.commit(current, event("new"))

	require.Len(t, history.Events, 1)
	require.Equal(t, []string{string(heavy.Event), "new"}, n.events(stream))
}

func TestClosedWriterWritesNoMore(t *testing.T) {
	n := newNode(t)
	w := n.writer(stream)

	w.Commit(event("before"), nil)
	w.Close()
	w.Commit(event("after"), nil)

	require.Equal(t, []string{"before"}, n.events(stream))
}

func TestReplayOfAFencedWriterEndsWithItsContext(t *testing.T) {
	n := newNode(t)
	old := n.Open(stream)
	n.Open(stream)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()

	_, err := old.Replay(ctx, n.box)

	require.ErrorIs(t, err, context.Canceled)
}

func TestCloseDropsWhatIsNotInTheLog(t *testing.T) {
	n := newNode(t)
	w := n.writer(stream)
	log := n.hold()

	w.Commit(event("in flight"), nil)
	w.Commit(event("waiting"), nil)
	n.Close()
	w.Commit(event("late"), nil)
	log.release()

	require.Empty(t, log.held)
	n.Journal = n.journal(n.log, bundle)
	require.Equal(t, []string{"in flight"}, n.events(stream))
}

func TestFailedWriteCrashesTheOwnerAndEndsTheJournal(t *testing.T) {
	n := newNode(t)
	w := n.writer(stream)
	log := n.hold()
	w.Commit(event("fails"), func() {})
	w.Commit(event("waits"), func() {})

	(<-log.held).done(errors.New("no quorum"))
	w.Commit(event("late"), func() {})

	require.PanicsWithError(t, "a write to bundle 3 failed: no quorum", <-n.box)
	require.Empty(t, n.box)
	require.Empty(t, log.held)
}

func TestPanicWhileEncodingLeavesNoHalfWrite(t *testing.T) {
	n := newNode(t)
	w := n.writer(stream)

	require.Panics(t, func() {
		w.submit(1, func(b *builder) {
			b.set(stream.eventKey(0), []byte("half"))
			panic("boom")
		}, nil)
	})

	require.Empty(t, n.events(stream))
}

func TestDamagedFrameIsRefusedWhole(t *testing.T) {
	n := newNode(t)
	var b builder
	b.reset()
	b.set(stream.eventKey(0), []byte("half"))
	b.op(99, nil, nil)
	failed := make(chan error)

	n.log.Append(b.seal(), func(err error) { failed <- err })

	require.ErrorContains(t, <-failed, "unknown operation 99")
	n.commit(n.writer(Stream{Topic: topic, ID: 1}), event("the log goes on"))
	require.Empty(t, n.events(stream))
}

func TestLedgerIDIsSpentByAnyLaterWrite(t *testing.T) {
	for name, write := range map[string]Write{
		"event":   event("e"),
		"entries": {Entries: span(0, 1, 1)},
		"trim":    {TrimBefore: 1},
		"empty":   {},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t)
			w := n.writer(stream)
			require.EqualValues(t, 1<<names.BundleBits|bundle.Number, n.NextLedger())

			n.commit(w, write)

			require.EqualValues(t, 2<<names.BundleBits|bundle.Number, n.restart().NextLedger())
		})
	}
}

func TestBundlesListsThoseThatHaveStoredSomething(t *testing.T) {
	n := newNode(t)
	w := n.writer(stream)
	bundles, err := n.store.Bundles()
	require.NoError(t, err)
	require.Empty(t, bundles)

	n.commit(w, event("e"))

	bundles, err = n.store.Bundles()
	require.NoError(t, err)
	require.Equal(t, []names.Bundle{bundle}, bundles)
}

func TestDuesHoldsTheBundlesLatestTimes(t *testing.T) {
	n := newNode(t)
	other, outside := topic, topic
	other.Incarnation++
	outside.Hash = bundle.Range.Hi
	early, late := time.UnixMilli(1000), time.UnixMilli(2000)
	set := func(of names.Key, at *time.Time) []Due {
		n.commit(n.writer(Stream{Topic: of}), Write{Due: at})
		dues, err := n.Dues()
		require.NoError(t, err)
		return dues
	}

	require.Empty(t, set(outside, &early))
	require.Equal(t, []Due{{topic, early}}, set(topic, &early))
	require.Equal(t, []Due{{topic, late}}, set(topic, &late))
	require.Equal(t, []Due{{topic, late}}, set(topic, nil))
	require.Equal(t, []Due{{topic, late}, {other, early}}, set(other, &early))
	require.Equal(t, []Due{{other, early}}, set(topic, &time.Time{}))
}
