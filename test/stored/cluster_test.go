//go:build process

package stored

import (
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/admin"
	"github.com/geminga-mq/geminga/internal/archive"
	"github.com/geminga-mq/geminga/test/nodeproc"
	"github.com/geminga-mq/geminga/test/rig"
)

// laggard is the node that was killed before the stories' late parts.
const laggard = "n3"

var damage = regexp.MustCompile(`"level":"(?:WARN|ERROR)".*(?:set aside|damaged|is broken).*`)

func settings(archiveKind string) nodeproc.Settings {
	return nodeproc.Settings{
		"cluster.name": clusterName, "cluster.balancer": "manual", "archive.kind": archiveKind, "archive.after": forever.String(),
		"broker.bundles": 1, "broker.ledger.max_entries": ledgerEntries, "broker.sweep_interval": "200ms",
	}
}

func clientsOf(t *testing.T, n *nodeproc.Node) rig.Clients {
	return rig.Clients{T: t, URL: n.URL(), AdminURL: n.AdminURL()}
}

func TestAClustersDirectoriesOpenWhole(t *testing.T) { eachFormat(t, clusterFixture, checkCluster) }

func checkCluster(t *testing.T, fixture string) {
	dir, c := unpack(t, fixture), nodeproc.ClusterForTest(t, 3, settings("cluster"))
	for _, n := range c.Nodes {
		require.NoError(t, os.Rename(dataDir(dir, n.Name()), n.DataDir()))
	}
	require.NoError(t, c.Start(t.Context()))

	// One half is served from a copy that had to catch up, and the other from one that was whole.
	s := site{Clients: clientsOf(t, c.Nodes[0])}
	for half, owner := range map[string]string{lowerHalf: laggard, upperHalf: "n1"} {
		require.NoError(t, c.Nodes[0].Move(t.Context(), admin.BundleView{Namespace: kept, Range: half}, c.Node(owner)))
	}
	// A node is ready before its shelves have elected their leaders, and adopting the archive needs them all.
	s.await("every shelf answers", func() bool {
		return !slices.ContainsFunc(rig.Get[archive.Status](s.Clients, "/api/v1/archive").Problems, func(p archive.Problem) bool { return p.Operation == "count" })
	})
	checkAll(t, s.Clients, dir)

	// A node that could not read its own data would have been healed from the others.
	for _, n := range c.Nodes {
		require.Empty(t, damage.FindString(n.Log()), n.Name())
	}
}
