//go:build process

package archive

import (
	"maps"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/test/nodeproc"
)

// BenchmarkRead reads two topics of 128 MiB through the Go client, in turn: one from
// the node's disk and one from the archive. Each is eight times the node's caches.
func BenchmarkRead(b *testing.B) {
	const (
		messages = 128 << 20 / messageSize
		hot      = "public/hot/orders"
	)
	with := func(own nodeproc.Settings) nodeproc.Settings {
		all := nodeproc.Settings{"archive.after": "0s", "broker.ledger.max_entries": messages / 4, "node.memory": "128MiB"}
		maps.Copy(all, own)
		return all
	}
	compare := func(b *testing.B, n *nodeproc.Node) {
		s := via(b, n)
		s.Do(http.MethodPut, "/admin/v2/namespaces/public/hot", nil)
		s.Do(http.MethodPut, "/admin/v2/namespaces/public/hot/offloadThreshold", -1)
		for _, topic := range []string{hot, orders} {
			s.create(topic)
			s.send(topic, 0, messages)
		}
		s.untilArchived()
		require.Zero(b, s.sizes(hot).OffloadedStorageSize)
		took := map[string]time.Duration{}
		for b.Loop() {
			for _, topic := range []string{hot, orders} {
				var first time.Time
				s.read(topic, messages, func(n int, _ []byte) {
					switch n {
					case 0:
						first = time.Now()
					case messages - 1:
						took[topic] += time.Since(first)
					}
				})
			}
		}
		megabytes := float64(b.N) * messages * messageSize / 1e6
		b.ReportMetric(megabytes/took[hot].Seconds(), "hot-MB/s")
		b.ReportMetric(megabytes/took[orders].Seconds(), "archive-MB/s")
		b.ReportMetric(took[hot].Seconds()/took[orders].Seconds(), "archive/hot")
	}
	b.Run("dir", func(b *testing.B) {
		compare(b, nodeproc.StartForTest(b, with(nodeproc.Settings{"archive.kind": "dir", "archive.dir": b.TempDir()})))
	})
	b.Run("s3", func(b *testing.B) { compare(b, nodeproc.StartForTest(b, with(startWeed(b).settings()))) })
	b.Run("cluster", func(b *testing.B) {
		c := nodeproc.ClusterForTest(b, 3, with(nodeproc.Settings{"archive.kind": "cluster", "cluster.balancer": "manual"}))
		require.NoError(b, c.Start(b.Context()))
		compare(b, c.Nodes[0])
	})
}
