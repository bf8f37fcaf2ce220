//go:build process

package geo

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/admin"
	"github.com/geminga-mq/geminga/test/nodeproc"
	"github.com/geminga-mq/geminga/test/rig"
)

const (
	namespacePath = "/admin/v2/namespaces/public/default"
	topicPath     = "/admin/v2/persistent/public/default/orders"
)

// A site is a cluster of one node or more.
type site struct {
	rig.Clients
	name  string
	nodes []*nodeproc.Node
	// links lead to each node of each other site.
	links map[string][]*link
}

// settings have lookups keep clients, and so replicators, on the address that they came by.
func settings(name string) nodeproc.Settings {
	return nodeproc.Settings{"cluster.name": name, "listen.relay": true, "broker.ledger.max_entries": 200, "broker.sweep_interval": "200ms"}
}

func single(t testing.TB, name string) *site {
	n := nodeproc.StartForTest(t, settings(name))
	return &site{rig.Clients{T: t, URL: n.URL(), AdminURL: n.AdminURL()}, name, []*nodeproc.Node{n}, map[string][]*link{}}
}

func clustered(t testing.TB, name string) *site {
	c := nodeproc.ClusterForTest(t, 3, settings(name))
	require.NoError(t, c.Start(t.Context()))
	return &site{rig.Clients{T: t, URL: c.URL(), AdminURL: c.Nodes[0].AdminURL()}, name, c.Nodes, map[string][]*link{}}
}

// mesh has each site replicate public/default to the others, and keep all of it.
func mesh(t testing.TB, sites ...*site) {
	var all []string
	for _, s := range sites {
		all = append(all, s.name)
	}
	for _, s := range sites {
		for _, other := range sites {
			if other == s {
				continue
			}
			var hosts []string
			for _, n := range other.nodes {
				l := newLink(t, n.URL())
				s.links[other.name], hosts = append(s.links[other.name], l), append(hosts, l.listener.Addr().String())
			}
			s.Do("PUT", "/admin/v2/clusters/"+other.name, map[string]string{"brokerServiceUrl": "pulsar://" + strings.Join(hosts, ",")})
		}
		s.Do("POST", "/admin/v2/tenants/public", map[string][]string{"allowedClusters": all})
		s.Do("POST", namespacePath+"/retention", map[string]int{"retentionTimeInMinutes": -1, "retentionSizeInMB": -1})
		s.Do("POST", namespacePath+"/deduplication", true)
		s.Do("POST", namespacePath+"/replication", all)
		s.Do("PUT", topicPath, nil)
	}
}

// move brings the topic's bundle to one of the site's nodes.
func (s *site) move(to *nodeproc.Node) {
	s.T.Helper()
	bundle := strings.Trim(string(s.Do("GET", "/lookup/v2/topic/persistent/public/default/orders/bundle", nil)), `"`)
	require.NoError(s.T, s.nodes[0].Move(s.T.Context(), admin.BundleView{Namespace: "public/default", Range: bundle}, to))
}

// toward acts on the links to another site.
func (s *site) toward(other *site, act func(*link)) {
	for _, l := range s.links[other.name] {
		act(l)
	}
}

func deafen(l *link) { l.deaf.Store(true) }

type replicatorStats struct {
	Connected bool
	Backlog   int64 `json:"replicationBacklog"`
	In        int64 `json:"msgInCount"`
}

func (s *site) replication(other *site) replicatorStats {
	return rig.Get[struct{ Replication map[string]replicatorStats }](s.Clients, topicPath+"/stats").Replication[other.name]
}

func (s *site) producers() int {
	return len(rig.Get[struct{ Publishers []struct{} }](s.Clients, topicPath+"/stats").Publishers)
}

func await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(rig.Patience); !holds(); time.Sleep(10 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "waited in vain until %s", what)
	}
}

// settle waits until no site has anything left to send.
func settle(t testing.TB, sites ...*site) {
	t.Helper()
	for _, s := range sites {
		for _, other := range sites {
			await(t, s.name+" has sent all to "+other.name, func() bool { return s.replication(other).Backlog == 0 })
		}
	}
}

// A writer sends numbered messages, in batches, until it is stopped.
type writer struct {
	confirmed atomic.Int64
	// stop returns how many there are, once all are confirmed.
	stop func() int
}

func (s *site) write(t testing.TB) *writer {
	producer := s.Producer(pulsar.ProducerOptions{Topic: "orders", Name: s.name, SendTimeout: -1, BatchingMaxMessages: 3, BatchingMaxPublishDelay: time.Millisecond})
	ctx, cancel := context.WithCancel(t.Context())
	w, sent := new(writer), 0
	var sending sync.WaitGroup
	sending.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
			if int64(sent)-w.confirmed.Load() > 200 {
				continue
			}
			producer.SendAsync(t.Context(), &pulsar.ProducerMessage{Payload: fmt.Append(nil, s.name, " ", sent)}, func(_ pulsar.MessageID, _ *pulsar.ProducerMessage, err error) {
				if err == nil {
					w.confirmed.Add(1)
				}
			})
			sent++
		}
	})
	w.stop = func() int {
		cancel()
		sending.Wait()
		await(t, s.name+" has confirmed every send", func() bool { return w.confirmed.Load() == int64(sent) })
		return sent
	}
	return w
}

// advance waits until each writer has had more confirmed.
func advance(t testing.TB, writers ...*writer) {
	t.Helper()
	for _, w := range writers {
		goal := w.confirmed.Load() + 100
		await(t, "a writer goes on", func() bool { return w.confirmed.Load() >= goal })
	}
}

// read counts each site's messages, which must be numbered from 0 with no gap or repeat.
func (s *site) read(t testing.TB) map[string]int {
	t.Helper()
	reader, err := s.Client().CreateReader(pulsar.ReaderOptions{Topic: "orders", StartMessageID: pulsar.EarliestMessageID()})
	require.NoError(t, err)
	defer reader.Close()
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	counts := map[string]int{}
	for reader.HasNext() {
		m, err := reader.Next(ctx)
		require.NoError(t, err)
		origin := m.ProducerName()
		require.Equal(t, fmt.Sprint(origin, " ", counts[origin]), string(m.Payload()), "at %s", s.name)
		if origin != s.name {
			require.Equal(t, origin, m.GetReplicatedFrom())
		}
		counts[origin]++
	}
	return counts
}
