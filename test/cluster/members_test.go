//go:build process

package cluster

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/admin"
	"github.com/geminga-mq/geminga/test/nodeproc"
)

// In the end no disk is left that took the first messages from a client.
func TestEveryDiskIsReplacedInTurn(t *testing.T) {
	t.Parallel()
	f := found(t, 2, nil)
	l := f.load(3)
	for _, n := range f.Nodes {
		f.awaitSafeToStop(n)
		f.kill(n)
		f.must(n.Wipe())
		f.startAll()
		l.resumes()
	}
	f.settled()
	l.audit()
}

func TestRaisingTheReplicasCoversTheLogsThatExist(t *testing.T) {
	t.Parallel()
	f := found(t, 2, nodeproc.Settings{"cluster.replicas": 1})
	l := f.load(3)
	f.must(f.Stop())
	for _, n := range f.Nodes {
		n.Set(nodeproc.Settings{"cluster.replicas": 3})
	}
	f.startAll()
	owner := f.Node(f.settled()[0].Owner)
	for _, n := range f.Nodes {
		f.awaitSafeToStop(n)
	}
	f.kill(owner)
	l.audit()
}

func TestGrowToFiveNodesAndShrinkToThree(t *testing.T) {
	t.Parallel()
	f := found(t, 5, nodeproc.Settings{"cluster.balancer": "even"})
	l := f.loadAt(f.Nodes[2].URL(), 8)
	added := []*nodeproc.Node{f.add(), f.add()}
	f.awaitView("a bundle on a new node", func(view admin.ClusterView) bool {
		return slices.ContainsFunc(view.Bundles, func(b admin.BundleView) bool { return slices.Contains(added, f.Node(b.Owner)) })
	})
	for _, n := range f.Nodes[:2] {
		f.retire(n)
		l.resumes()
	}
	f.settled()
	f.awaitSafeToStop(added[0])
	f.kill(added[0])
	l.audit()
}

func (f fixture) retire(n *nodeproc.Node) {
	f.say("retire %s", n.Name())
	f.must(f.other(n).Drain(f.t.Context(), n))
	f.must(f.other(n).Remove(f.t.Context(), n))
	f.must(n.Stop())
}

func TestASingleNodeWithDataFoundsACluster(t *testing.T) {
	t.Parallel()
	f := layOut(t, nil)
	first := f.Nodes[1]
	clustered := f.startAlone(first)
	f.createNamespace(2)
	l := f.load(3)
	f.must(first.Stop())
	first.Set(clustered)
	f.startAll()
	l.resumes()
	f.awaitSafeToStop(first)
	f.kill(first)
	l.audit()
}

// startAlone runs a node with no peers, and returns the settings that undo that.
func (f fixture) startAlone(n *nodeproc.Node) nodeproc.Settings {
	clustered := nodeproc.Settings{"cluster.peers": n.Setting("cluster.peers"), "cluster.secret": n.Setting("cluster.secret")}
	n.Set(nodeproc.Settings{"cluster.peers": []string{}, "cluster.secret": ""})
	f.must(n.Restart(f.t.Context()))
	return clustered
}

func TestADeadNodeIsRemovedAndItsCopiesAreMadeAgain(t *testing.T) {
	t.Parallel()
	f := found(t, 2, nil)
	l := f.load(3)
	dead := f.Node(f.settled()[0].Owner)
	f.awaitSafeToStop(dead)
	f.kill(dead)
	f.add()
	f.must(f.other().Remove(t.Context(), dead))
	f.settled()
	require.ErrorContains(t, dead.Restart(t.Context()), "has been removed")
	second := f.other()
	f.awaitSafeToStop(second)
	f.kill(second)
	l.audit()
}
