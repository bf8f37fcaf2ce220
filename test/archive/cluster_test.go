//go:build process

package archive

import (
	"errors"
	"net/http"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/archive"
	"github.com/geminga-mq/geminga/test/nodeproc"
)

// shares returns what each node holds, once every shelf answers.
func (s site) shares() (shares []archive.Share) {
	await(s.T, "every shelf answers", func() bool {
		status := s.status()
		shares = status.Shares
		return !slices.ContainsFunc(status.Problems, func(p archive.Problem) bool { return p.Operation == "count" })
	})
	return shares
}

func TestATopicLargerThanAnyNodesShareOutlivesANode(t *testing.T) {
	t.Parallel()
	const messages, replicas = 20 * perLedger, 3
	c := nodeproc.ClusterForTest(t, 5, eagerly(nodeproc.Settings{"archive.kind": "cluster", "cluster.balancer": "manual"}))
	require.NoError(t, c.Start(t.Context()))
	s := via(t, c.Nodes[0])
	s.create(orders)
	s.send(orders, 0, messages)
	size := s.untilArchived()

	// No node has room for the topic within its allowance, and none needs it.
	allowance, even := size*4/5, float64(size)*replicas/float64(len(c.Nodes))
	shares := s.shares()
	t.Logf("the topic has %d bytes, and the nodes %+v", size, shares)
	require.Len(t, shares, len(c.Nodes))
	for _, share := range shares {
		require.Less(t, share.Bytes, allowance, share.Node)
		require.InEpsilon(t, even, share.Bytes, 0.25, share.Node)
	}

	view, err := c.Nodes[0].Status(t.Context())
	require.NoError(t, err)
	require.Len(t, view.Bundles, 1)
	owner := c.Node(view.Bundles[0].Owner)
	survivor := c.Nodes[slices.IndexFunc(c.Nodes, func(n *nodeproc.Node) bool { return n != owner })]
	require.NoError(t, survivor.AwaitSafeToStop(t.Context(), owner))
	require.NoError(t, owner.Kill())
	s = via(t, survivor)
	s.requireWhole(orders, messages)
	var fetched float64
	for _, n := range c.Nodes {
		if n.Running() {
			fetched += via(t, n).Scrape().Sum("geminga_archive_bytes_total", "operation", "get")
		}
	}
	require.GreaterOrEqual(t, fetched, float64(size), "the keepers had a copy of their own")

	require.NoError(t, survivor.Remove(t.Context(), owner))
	await(t, "the dead node's part is on the others", func() bool {
		var held int64
		for _, share := range s.shares() {
			if c.Node(share.Node) != nil && share.Node != owner.Name() {
				held += share.Bytes
			}
		}
		return held >= replicas*size
	})

	// The new owner goes on, and a deleted topic leaves only the site's claim.
	s.send(orders, messages, messages+perLedger)
	s.untilArchived()
	s.Do(http.MethodDelete, path(orders)+"?force=true", nil)
	await(t, "the objects have gone", func() bool {
		return !slices.ContainsFunc(s.shares(), func(share archive.Share) bool { return share.Objects > 1 })
	})
}

func TestANewNodeTakesSegmentsAtOnce(t *testing.T) {
	t.Parallel()
	c := nodeproc.ClusterForTest(t, 3, eagerly(nodeproc.Settings{"archive.kind": "cluster", "cluster.balancer": "manual"}))
	require.NoError(t, c.Start(t.Context()))
	s := via(t, c.Nodes[0])
	s.create(orders)
	s.send(orders, 0, perLedger)
	s.untilArchived()

	added, err := c.Add(t.Context(), nil)
	require.NoError(t, err)
	// JetStream hears of the node a moment after the cluster does.
	sent := perLedger
	await(t, "the new node has segments", func() bool {
		s.send(orders, sent, sent+perLedger)
		sent += perLedger
		s.untilArchived()
		return slices.ContainsFunc(s.shares(), func(share archive.Share) bool { return share.Node == added.Name() && share.Objects > 0 })
	})
	t.Logf("it took %d ledgers: %+v", sent/perLedger-1, s.shares())
	via(t, added).requireWhole(orders, sent)
}

func TestAClusterArchivesOnlyToADirectoryThatItsNodesShare(t *testing.T) {
	t.Parallel()
	c := nodeproc.ClusterForTest(t, 3, eagerly(nodeproc.Settings{"archive.kind": "dir", "cluster.balancer": "manual"}))
	for _, n := range c.Nodes {
		n.Set(nodeproc.Settings{"archive.dir": t.TempDir()})
	}
	require.NoError(t, c.Start(t.Context()))
	s := via(t, c.Nodes[0])
	s.create(orders)
	s.send(orders, 0, perLedger)
	view, err := c.Nodes[0].Status(t.Context())
	require.NoError(t, err)
	first := c.Node(view.Bundles[0].Owner)
	for _, n := range c.Nodes {
		if n != first {
			via(t, n).untilProblem("claim", "is not there")
		}
	}
	require.Zero(t, s.sizes(orders).OffloadedStorageSize)

	for _, n := range c.Nodes {
		if dir := n.Setting("archive.dir").(string); n != first {
			require.NoError(t, errors.Join(os.RemoveAll(dir), os.Symlink(first.Setting("archive.dir").(string), dir)))
		}
	}
	s.untilArchived()
	s.requireWhole(orders, perLedger)
}
