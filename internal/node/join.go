package node

import (
	"context"
	"net"
	"path/filepath"
	"slices"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/balancer"
	"github.com/geminga-mq/geminga/cluster"
	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/internal/coordinator"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/gateway"
	"github.com/geminga-mq/geminga/internal/mesh"
	"github.com/geminga-mq/geminga/internal/observe"
	"github.com/geminga-mq/geminga/internal/reload"
	"github.com/geminga-mq/geminga/internal/session"
	"github.com/geminga-mq/geminga/internal/shards"
	"github.com/geminga-mq/geminga/topics"
)

const (
	// logsDir is where the embedded JetStream keeps its logs, in the data directory.
	logsDir = "logs"
	// A record is a frame of 8 MiB, or else one write that holds a large message.
	minRecord   = 8 * config.MiB
	recordSlack = 2 * config.MiB
)

// Balancers are those that a program has registered, by name.
type Balancers map[string]balancer.Balancer

// messages are those that pass between a gateway or the admin API, and a topic
// or a dispatcher on another node. Their names and fields are a format.
var messages = slices.Concat(gateway.Messages, observe.Messages, shards.Messages, coordinator.Messages, []any{
	kit.Done{}, &fault.Error{}, session.Refused{}, session.Ended{}, entry.ID{}, entry.Entry{},

	topics.Attach{}, topics.Publish{}, topics.Detach{}, topics.Subscribe{}, topics.Queued{}, topics.Attached{}, topics.Receipts{}, topics.Held{},
	topics.CreateSubscription{}, topics.Unsubscribe{}, topics.Seek{}, topics.Locate{}, topics.Fetch{}, topics.Last{}, topics.Tail{},
	topics.Label{}, topics.Shed{}, topics.Terminate{}, topics.Unload{}, topics.Delete{}, topics.Describe{}, topics.Stats{}, topics.Compact{}, topics.Uncompact{}, topics.Forward{},
	topics.Enlist{}, topics.Conclude{}, topics.DescribeTxns{}, topics.TxnStats{}, topics.Examine{}, topics.Examined{}, topics.Replicate{}, topics.CatchUp{}, topics.Offload{},

	dispatchers.Feedback{}, dispatchers.Redeliver{}, dispatchers.Drained{}, dispatchers.Leave{}, dispatchers.Joined{}, dispatchers.Deliver{},
	dispatchers.Acked{}, dispatchers.ActiveChanged{}, dispatchers.ReachedEnd{}, dispatchers.Describe{}, dispatchers.Stats{},
	dispatchers.Diagnose{}, dispatchers.Diagnosis{},
	dispatchers.Unacked{}, dispatchers.Place{}, dispatchers.Discard{}, dispatchers.Weigh{}, dispatchers.Weight{},
})

// join fills in the rest of cfg from the node's settings.
func (n *life) join(ctx context.Context, cfg cluster.Config) (*cluster.Member, error) {
	settings, host := n.cfg.Cluster, config.ClusterHost(n.cfg)
	ring, err := reload.New(func() ([][]byte, error) { return config.ReadSecrets(settings) }, mesh.NewKeyring)
	if err != nil {
		return nil, err
	}
	n.background(func(ctx context.Context) {
		reload.Follow(ctx, n.log, map[string]reload.Source{"cluster.secret_file": ring}, func() {})
	})
	others, err := self{host, settings.Port, net.DefaultResolver.LookupHost, n.log}.otherPeers(ctx, settings.Peers)
	if err != nil {
		return nil, err
	}
	cfg.Name, cfg.Zone, cfg.Founders, cfg.Replicas = settings.Name, n.cfg.Node.Zone, len(others)+1, settings.Replicas
	cfg.Log, cfg.URLs, cfg.Messages, cfg.Balancer = n.log, n.addresses.Advertised(), messages, n.balancer()
	cfg.MaxRecord = int64(max(minRecord, n.cfg.Broker.MaxMessageSize) + recordSlack)
	cfg.SplitAbove = balancer.Load{
		Topics: settings.Split.Topics, MessageRate: float64(settings.Split.MessageRate), ByteRate: float64(settings.Split.ByteRate),
	}
	cfg.NATS = mesh.NATSConfig{URL: settings.NATS.URL, Log: n.log}
	if settings.NATS.URL == "" {
		if len(others) == 0 {
			return nil, &config.ValueError{Key: "cluster.peers", Value: settings.Peers, Reason: "want at least one node other than this one"}
		}
		cfg.NATS = mesh.NATSConfig{
			Host: n.cfg.Listen.Host, Advertise: host, Port: settings.Port, Peers: others, Keys: ring.Get,
			Dir: filepath.Join(n.cfg.Node.DataDir, logsDir), Log: n.log,
		}
	}
	cfg.Actors = mesh.ActorsConfig{
		System: cfg.System, Cluster: settings.Name, Host: n.cfg.Listen.Host, Advertise: host, Port: settings.ActorPort, Keys: ring.Get, Log: n.log,
	}
	return cluster.Join(ctx, cfg)
}

func (n *life) balancer() balancer.Balancer {
	switch name := n.cfg.Cluster.Balancer; {
	case n.balancers[name] != nil:
		return n.balancers[name]
	case name == "even":
		return balancer.Even()
	case name == "manual":
		return balancer.Manual()
	}
	return balancer.ByLoad()
}
