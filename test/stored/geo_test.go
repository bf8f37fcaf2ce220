package stored

import (
	"os"
	"path/filepath"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/test/rig"
)

// The first has the other site's mark in an event, and the second in a snapshot.
const news, digest = "world/news/wire", "world/news/digest"

// nowhere is an address that nothing can listen on.
const nowhere = "pulsar://127.0.0.1:0"

type remote struct {
	URL string `json:"brokerServiceUrl"`
}

// startWest runs the other site on a data directory.
func startWest(s site, dir string) (*rig.Node, site) {
	n := rig.New(s.T)
	n.FS, n.Config.Node.DataDir, n.Config.Node.Name, n.Config.Cluster.Name = vfs.Default, dir, "w1", "west"
	n.Start()
	return n, site{n.Clients, s.dir, new(notes)}
}

// The fixture has the other site as it was before it replicated anything. It will
// so send its messages again, and only the stored mark can tell that.
var geoReplication = story{
	name: "geo-replication",
	early: func(east site) {
		dir := east.T.TempDir()
		node, west := startWest(east, dir)
		for other, s := range map[string]site{"west": east, "east": west} {
			s.put("/admin/v2/clusters/"+other, remote{nowhere})
			s.put("/admin/v2/tenants/world", raw(`{"allowedClusters": ["east", "west"]}`))
			s.put(namespacePath("world/news"), nil)
			s.post(namespacePath("world/news")+"/retention", raw(unlimited))
			s.post(namespacePath("world/news")+"/replication", []string{"east", "west"})
		}
		west.send(news, "west 1", "west 2")
		west.send(digest, "west 1")
		node.Stop()
		require.NoError(east.T, os.CopyFS(filepath.Join(east.dir, westDir), os.DirFS(dir)))
		node.Start()
		west.post("/admin/v2/clusters/east", remote{east.URL})
		east.receive(east.Consumer(subscription(news, "roaming", pulsar.Exclusive)), 2)
		east.receive(east.Consumer(subscription(digest, "local", pulsar.Exclusive)), 1)
		node.Stop()
		east.snapshot(digest)

		east.put("/admin/v2/clusters/south", raw(`{
			"serviceUrl": "http://127.0.0.1:0", "serviceUrlTls": "https://127.0.0.1:0",
			"brokerServiceUrlTls": "pulsar+ssl://127.0.0.1:0", "brokerClientTlsEnabled": true, "brokerClientTrustCertsFilePath": "/south.pem",
			"authenticationPlugin": "org.apache.pulsar.client.impl.auth.AuthenticationToken", "authenticationParameters": "token:made.up.token"
		}`))
		east.send(news, "east 1")
		status := topicPath(news) + "/subscription/roaming/replicatedSubscriptionStatus"
		east.post(status, true)
		east.remember(status, "/admin/v2/clusters", "/admin/v2/clusters/west", "/admin/v2/clusters/south", namespacePath("world/news")+"/replication")
	},
	check: func(east site) {
		_, west := startWest(east, filepath.Join(east.dir, westDir))
		west.send(news, "west 3")
		west.send(digest, "west 2")
		west.post("/admin/v2/clusters/east", remote{east.URL})
		require.Equal(east.T, []string{"west 1", "west 2", "east 1", "west 3"}, payloadsOf(east.receive(east.Consumer(everything(news)), 4)))
		require.Equal(east.T, []string{"west 1", "west 2"}, payloadsOf(east.receive(east.Consumer(everything(digest)), 2)))

		east.post("/admin/v2/clusters/west", remote{west.URL})
		require.Equal(east.T, []string{"west 1", "west 2", "west 3", "east 1"}, payloadsOf(west.receive(west.Consumer(everything(news)), 4)))
		// It must not go on calling the port that the other site gives up.
		east.post("/admin/v2/clusters/west", remote{nowhere})
	},
}
