//go:build process

package cluster

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/geminga-mq/geminga/test/nodeproc"
)

func TestAnExternalNATSClusterHoldsTheLogs(t *testing.T) {
	t.Parallel()
	f := layOut(t, nil)
	servers, url := f.startNATS()
	for _, n := range f.Nodes {
		n.Set(nodeproc.Settings{"cluster.nats.url": url})
	}
	f.startAll()
	f.createNamespace(2)
	l := f.load(3)
	owner := f.Node(f.settled()[0].Owner)
	f.awaitSafeToStop(owner)
	f.kill(owner)
	l.resumes()
	f.startAll()
	servers[0].Shutdown()
	l.audit()
}

func (f fixture) startNATS() (servers []*server.Server, url string) {
	const count = 3
	port, err := nodeproc.FreePorts(2 * count)
	f.must(err)
	var urls, routes []string
	for i := range count {
		urls = append(urls, fmt.Sprint("nats://127.0.0.1:", port+i))
		routes = append(routes, fmt.Sprint("nats://127.0.0.1:", port+count+i))
	}
	for i := range count {
		s, err := server.NewServer(&server.Options{
			ServerName: fmt.Sprint("nats", i), Host: "127.0.0.1", Port: port + i, NoSigs: true, MaxPayload: 10 << 20,
			JetStream: true, StoreDir: f.t.TempDir(), SyncAlways: true,
			Cluster: server.ClusterOpts{Name: "external", Host: "127.0.0.1", Port: port + count + i},
			Routes:  server.RoutesFromStr(strings.Join(routes, ",")),
		})
		f.must(err)
		s.Start()
		f.t.Cleanup(s.Shutdown)
		servers = append(servers, s)
	}
	return servers, strings.Join(urls, ",")
}
