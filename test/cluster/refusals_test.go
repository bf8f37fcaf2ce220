//go:build process

package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/test/nodeproc"
)

func TestANodeThatCannotJoinSaysWhyAndDoesNoHarm(t *testing.T) {
	t.Parallel()
	f := found(t, 1, nil)
	l := f.load(1)
	refused := func(n *nodeproc.Node, cause string) {
		t.Helper()
		err := n.Restart(t.Context())
		require.ErrorContains(t, err, "ended before it was ready")
		require.ErrorContains(t, err, cause)
	}
	prepare := func(settings nodeproc.Settings) *nodeproc.Node {
		n, err := f.Prepare(settings)
		f.must(err)
		return n
	}
	refused(prepare(nodeproc.Settings{"cluster.secret": "not the cluster's secret"}), "another cluster.secret")
	refused(prepare(nodeproc.Settings{"node.name": "n1"}), "give each its own node.name")
	refused(prepare(nodeproc.Settings{"cluster.name": "west"}), "cluster.name is")

	for _, key := range []string{"cluster.port", "cluster.actor_port"} {
		n := prepare(nil)
		listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", n.Setting(key)))
		f.must(err)
		refused(n, "or "+key)
		f.must(listener.Close())
	}

	another := layOut(t, nil)
	stranger := another.Nodes[2]
	stranger.Set(nodeproc.Settings{"node.name": "stranger"})
	another.startAll()
	f.must(another.Kill())
	stranger.Set(nodeproc.Settings{"cluster.peers": f.Nodes[0].Setting("cluster.peers"), "cluster.secret": f.Nodes[0].Setting("cluster.secret")})
	refused(stranger, "belongs to another cluster")

	view, err := f.Nodes[0].Status(t.Context())
	f.must(err)
	require.Len(t, view.Nodes, 3)
	f.awaitSafeToStop(f.Nodes[0])
	f.kill(f.Nodes[0])
	l.audit()
}

func TestAFounderNamesThePeersThatItCannotReach(t *testing.T) {
	t.Parallel()
	f := layOut(t, nil)
	lonely, missing := f.Nodes[0], f.Nodes[1].PeerAddress()
	ctx, giveUp := context.WithCancel(t.Context())
	started := make(chan error, 1)
	go func() { started <- lonely.Restart(ctx) }()
	f.await("complaint", func() error {
		if !strings.Contains(lonely.Log(), "peer "+missing+" is unreachable") {
			return errors.New("the log has none")
		}
		return nil
	})
	require.ErrorContains(t, call(ctx, lonely, "GET", "/readyz"), "503")
	giveUp()
	require.ErrorIs(t, <-started, context.Canceled)
}
