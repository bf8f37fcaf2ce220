//go:build process

package security

import (
	"crypto/rand"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/admin"
	"github.com/geminga-mq/geminga/test/nodeproc"
	"github.com/geminga-mq/geminga/test/pki"
	"github.com/geminga-mq/geminga/test/rig"
)

func TestARotationFailsNoSendAndShutsOutTheOldSecret(t *testing.T) {
	first, second, third := rand.Text(), rand.Text(), rand.Text()
	c := nodeproc.ClusterForTest(t, 3, nodeproc.Settings{"cluster.secret": "", "listen.relay": true})
	for _, n := range c.Nodes {
		n.Set(nodeproc.Settings{"cluster.secret_file": pki.File(t, []byte(first))})
	}
	require.NoError(t, c.Start(t.Context()))
	y := newTally(t, c.Nodes[0])
	y.producer = y.Producer(pulsar.ProducerOptions{Topic: "money", SendTimeout: rig.Patience})
	// The sends cross both kinds of link.
	bundle := y.Do(http.MethodGet, "/lookup/v2/topic/persistent/public/default/money/bundle", nil)
	require.NoError(t, c.Nodes[0].Move(t.Context(), admin.BundleView{Namespace: "public/default", Range: string(bundle)}, c.Nodes[1]))
	var longest time.Duration
	sendUntil := func(what string, done func() bool) {
		await(t, what, func() bool {
			began := time.Now()
			require.NoError(t, y.send())
			longest = max(longest, time.Since(began))
			return done()
		})
	}
	rotate := func(from, to string, nodes ...*nodeproc.Node) {
		for step, lines := range []string{from + "\n" + to, to + "\n" + from, to} {
			// A swap changes nothing in what a node accepts.
			sign := []string{"links between nodes follow", `"reloaded"`}[step%2]
			before := map[*nodeproc.Node]int{}
			for _, n := range nodes {
				before[n] = len(n.Log())
				pki.Write(t, n.Setting("cluster.secret_file").(string), []byte(lines))
			}
			for _, n := range nodes {
				sendUntil(n.Name()+" to take its secrets", func() bool { return strings.Contains(n.Log()[before[n]:], sign) })
			}
		}
	}
	ready := func(n *nodeproc.Node) bool { return n.Ready(t.Context()) }

	rotate(first, second, c.Nodes...)
	sendUntil("all to be ready", func() bool { return ready(c.Nodes[0]) && ready(c.Nodes[1]) && ready(c.Nodes[2]) })
	t.Log("the slowest send of a rotation took", longest)

	rotate(second, third, c.Nodes[:2]...)
	sendUntil("the node with the old secret to be alone", func() bool { return !ready(c.Nodes[2]) })
	y.audit(t)
	for _, n := range c.Nodes {
		require.NotContains(t, n.Log(), "started again", "no server had to be restarted")
	}
}
