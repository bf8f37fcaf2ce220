//go:build process

package geo

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/test/nodeproc"
	"github.com/geminga-mq/geminga/test/rig"
)

func TestAReplicatorFollowsTheOwnerAtASiteThatDoesNotRelay(t *testing.T) {
	direct := settings("west")
	delete(direct, "listen.relay")
	c := nodeproc.ClusterForTest(t, 3, direct)
	require.NoError(t, c.Start(t.Context()))
	east, west := single(t, "east"), &site{rig.Clients{T: t, URL: c.URL(), AdminURL: c.Nodes[0].AdminURL()}, "west", c.Nodes, map[string][]*link{}}
	mesh(t, west, east)
	w := east.write(t)

	type stats struct {
		Replication map[string]struct{ OutboundConnection string }
	}
	// East was told only of the links, so it has an owner's address from a lookup. A move
	// that overtakes the lookup leaves it at the last owner, which passes its sends on.
	reached := map[*nodeproc.Node]bool{}
	for move := 0; len(reached) < len(west.nodes); move++ {
		require.Less(t, move, 30, "the replicator does not follow")
		n := west.nodes[move%len(west.nodes)]
		west.move(n)
		await(t, "copies come in", func() bool { return west.replication(east).In > 0 })
		advance(t, w)
		if "pulsar://"+rig.Get[stats](east.Clients, topicPath+"/stats").Replication["west"].OutboundConnection == n.URL() {
			reached[n] = true
		}
	}
	want := map[string]int{"east": w.stop()}
	settle(t, east, west)
	require.Equal(t, want, west.read(t))
}
