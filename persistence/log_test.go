package persistence

import (
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/names"
)

func TestBundlesThatShareALogKeepEachWritersOrder(t *testing.T) {
	const writes = 300
	n := newNode(t)
	var want []string
	for i := range writes {
		want = append(want, strconv.Itoa(i))
	}
	var actors sync.WaitGroup
	confirmed := map[Stream]*[]string{}
	for number, r := range names.Ranges(3) {
		n.Journal = n.journal(n.log, names.Bundle{Number: uint32(number), Range: r})
		for id := range uint64(2) {
			s, got := Stream{Topic: names.Key{Hash: r.Lo}, ID: id}, new([]string)
			confirmed[s], n.box = got, newMailbox()
			w, box := n.writer(s), n.box
			actors.Go(func() {
				for _, e := range want {
					w.Commit(event(e), func() { *got = append(*got, e) })
				}
				box.await(func(done func()) { w.Commit(Write{}, done) })
			})
		}
	}
	actors.Wait()

	n = n.restart()
	for s, got := range confirmed {
		require.Equal(t, want, *got)
		require.Equal(t, want, n.events(s))
	}
}

func TestClosingTheLogCommitsWhatIsQueued(t *testing.T) {
	n := newNode(t)
	w := n.writer(stream)
	n.awaitIdle()

	w.Commit(event("queued"), nil)

	require.Equal(t, []string{"queued"}, n.restart().events(stream))
}
