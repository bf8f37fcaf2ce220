package persistence

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/names"
)

func TestACopyIsTheBundleAtOneMarkAndSparesItsNeighbours(t *testing.T) {
	owner, joiner := emptyReplica(t, &memChain{}), openStore(t)
	for n := range uint64(5) {
		require.NoError(t, owner.Write(t.Context(), put(n, string(filled(pageSize/2, byte(n))))))
	}
	neighbour := Stream{Topic: names.Key{Namespace: bundle.Namespace, Hash: bundle.Range.Hi}}.eventKey(0)
	require.NoError(t, joiner.AddPage(setting(neighbour, []byte("kept"))))
	require.NoError(t, joiner.AddPage(put(99, "left by an earlier copy").Frame))
	want, at, pages := contents(t, owner.store, bundle), owner.Mark(), 0

	got := copyBundle(t, owner.store, joiner, bundle, func() {
		pages++
		require.NoError(t, owner.Write(t.Context(), put(4, "later")))
		_, whole, err := joiner.Copy(bundle)
		require.NoError(t, err)
		require.False(t, whole)
	})
	require.Equal(t, 3, pages)
	require.Equal(t, at, got)
	require.Equal(t, want, contents(t, joiner, bundle))

	require.NoError(t, joiner.DropCopy(bundle))
	require.Equal(t, map[string]string{string(neighbour): "kept"}, (&node{t: t, Journal: &Journal{store: joiner}}).dump())
}

func TestOnlyAWholeCopyIsGiven(t *testing.T) {
	store := openStore(t)
	none := store.Snapshot(bundle)
	defer none.Close()
	_, _, _, err := none.NextPage()
	require.ErrorContains(t, err, "no copy")

	require.NoError(t, store.BeginCopy(bundle))
	partial := store.Snapshot(bundle)
	defer partial.Close()
	stored, _, _, err := partial.NextPage()
	require.NoError(t, err)
	_, err = MarkOf(stored)
	require.ErrorContains(t, err, "not whole")
}

func TestLedgerIDsGrowInACopyOfABundleSplitOnASingleNode(t *testing.T) {
	n, child := newNode(t), halves(bundle)[1]
	n.NextLedger()
	last := n.NextLedger()
	n.commit(n.writer(stream), event("a"))
	for _, b := range halves(bundle) {
		require.NoError(t, n.store.Inherit(Mark{Bundle: b}))
	}

	joiner := newNode(t)
	copyBundle(t, n.store, joiner.store, child, func() {})
	require.Greater(t, joiner.journal(joiner.log, child).NextLedger(), last)
}

func TestSecedeKeepsWholeCopiesAsPlainData(t *testing.T) {
	n, other := newNode(t), names.Bundle{Number: 4, Namespace: 8, Range: bundle.Range}
	require.NoError(t, n.store.SetMembership("id", "cluster"))
	require.NoError(t, n.store.Replica(Mark{Bundle: bundle}, &memChain{}).Write(t.Context(), put(0, "a")))
	require.NoError(t, n.store.BeginCopy(other))
	require.NoError(t, n.store.AddPage(setting(Stream{Topic: names.Key{Namespace: 8, Hash: topic.Hash}}.eventKey(0), []byte("b"))))

	for range 2 {
		require.NoError(t, n.store.Secede())
		n = n.restart()
		require.Equal(t, map[string]string{string(stream.eventKey(0)): "a"}, n.dump())
		id, cluster := n.store.Membership()
		require.Empty(t, id+cluster)
	}
}
