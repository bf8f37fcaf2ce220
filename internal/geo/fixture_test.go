package geo_test

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/test/rig"
)

const (
	namespacePath = "/admin/v2/namespaces/public/default"
	topicsPath    = "/admin/v2/persistent/public/default/"
)

type object = map[string]any

func named(name string) func(*config.Config) { return func(c *config.Config) { c.Cluster.Name = name } }

// A recorder keeps the causes that a node's own logger warns of.
type recorder struct {
	slog.Handler
	causes *sync.Map
}

func (r *recorder) Handle(ctx context.Context, record slog.Record) error {
	for attr := range record.Attrs {
		if attr.Key == "cause" {
			r.causes.Store(attr.Value.String(), true)
		}
	}
	return r.Handler.Handle(ctx, record)
}

func awaitWarning(t *testing.T, s *rig.Node, part string) {
	t.Helper()
	await(t, "the log says "+part, func() bool {
		for cause := range s.Log.Handler().(*recorder).causes.Range {
			if strings.Contains(cause.(string), part) {
				return true
			}
		}
		return false
	})
}

// mesh starts clusters that know each other, and replicate public/default.
func mesh(t *testing.T, names ...string) (sites []*rig.Node) {
	t.Parallel()
	for _, name := range names {
		s := rig.New(t)
		s.Config.Cluster.Name, s.Log = name, slog.New(&recorder{Handler: slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}), causes: new(sync.Map)})
		s.Start()
		sites = append(sites, s)
	}
	for i, s := range sites {
		for j, other := range sites {
			if i != j {
				s.Do("PUT", "/admin/v2/clusters/"+names[j], object{"brokerServiceUrl": other.URL})
			}
		}
		s.Do("POST", "/admin/v2/tenants/public", object{"allowedClusters": names})
		s.Do("POST", namespacePath+"/replication", names)
	}
	return sites
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(rig.Patience); !holds(); time.Sleep(5 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "waited in vain until %s", what)
	}
}

func awaitRoute(t *testing.T, s *rig.Node, path, answer string) {
	t.Helper()
	await(t, path+" answers "+answer, func() bool {
		_, body := s.Call("GET", path, nil)
		return string(body) == answer
	})
}

type replicatorStats struct {
	Connected bool
	Backlog   int64  `json:"replicationBacklog"`
	Out       int64  `json:"msgOutCount"`
	BlockedBy string `json:"blockedBy"`
}

type topicStats struct {
	Replication   map[string]replicatorStats
	Subscriptions map[string]struct {
		Backlog    int64 `json:"msgBacklog"`
		Replicated bool  `json:"isReplicated"`
	}
}

func stats(s *rig.Node) topicStats {
	return rig.Get[topicStats](s.Clients, topicsPath+"orders/stats")
}

func subscribe(s *rig.Node, topic string) pulsar.Consumer {
	return s.Consumer(pulsar.ConsumerOptions{Topic: topic, SubscriptionName: "s", SubscriptionInitialPosition: pulsar.SubscriptionPositionEarliest})
}

func send(t *testing.T, p pulsar.Producer, payloads ...string) {
	t.Helper()
	for _, payload := range payloads {
		sendMessage(t, p, pulsar.ProducerMessage{Payload: []byte(payload)})
	}
}

func sendMessage(t *testing.T, p pulsar.Producer, m pulsar.ProducerMessage) {
	t.Helper()
	_, err := p.Send(t.Context(), &m)
	require.NoError(t, err)
}

// publish sends with a producer that it then closes.
func publish(t *testing.T, s *rig.Node, topic string, payloads ...string) {
	t.Helper()
	p := s.Producer(pulsar.ProducerOptions{Topic: topic, DisableBatching: true})
	send(t, p, payloads...)
	p.Close()
}

func receive(t *testing.T, c pulsar.Consumer) pulsar.Message {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	m, err := c.Receive(ctx)
	require.NoError(t, err)
	return m
}

func expect(t *testing.T, c pulsar.Consumer, payloads ...string) (messages []pulsar.Message) {
	t.Helper()
	for _, payload := range payloads {
		messages = append(messages, receive(t, c))
		require.Equal(t, payload, string(messages[len(messages)-1].Payload()))
	}
	return messages
}
