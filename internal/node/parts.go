package node

import (
	"context"
	"fmt"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/cluster"
	"github.com/geminga-mq/geminga/internal/archive"
	"github.com/geminga-mq/geminga/internal/broker"
	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/internal/dlq"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/geo"
	"github.com/geminga-mq/geminga/internal/idlers"
	"github.com/geminga-mq/geminga/internal/observe"
	"github.com/geminga-mq/geminga/internal/throttle"
	"github.com/geminga-mq/geminga/persistence"
)

// parts are what stands between a node's store and its clients.
type parts struct {
	broker      *broker.Broker
	member      *cluster.Member // nil on a single node
	disk        *persistence.DiskGuard
	observer    *observe.Observer
	deadLetters *dlq.Office
	geo         *geo.Service
	archive     *archive.Archive
}

func (p *parts) ready() error {
	if p.member == nil {
		return nil
	}
	return p.member.Ready()
}

// leads reports whether the node is the one that runs the catalog.
func (p *parts) leads() bool { return p.member == nil || p.member.Leader() == p.member.Name() }

func (p *parts) shaken() bool { return p.member != nil && p.member.Shaken() }

func (p *parts) sendRefusal() *fault.Error {
	if p.member == nil {
		return p.disk.Refusal()
	}
	return p.member.SendRefusal()
}

func (n *life) startParts(ctx context.Context, store *persistence.Store, disk *persistence.DiskGuard) (p *parts, err error) {
	objects, err := n.openArchive(store)
	if err != nil {
		return nil, err
	}
	rules, log, system := n.cfg.Broker, persistence.NewLocalLog(store), kit.NewSystem(n.log)
	n.onStop(log.Close)
	n.onStop(system.Close)
	b := &broker.Broker{
		System: system, Cluster: n.cfg.Cluster.Name, Bundles: rules.Bundles,
		Defaults: defaultPolicies(rules), Transactions: rules.Transactions,
	}
	p = &parts{broker: b, disk: disk, archive: objects, observer: observe.Start(b, store.Node(), config.Clustered(n.cfg.Cluster))}
	p.deadLetters = &dlq.Office{Broker: b, Refusal: p.sendRefusal, Log: n.log}
	r := residents{parts: p, settings: topicSettings(store.Node(), n.cfg), groups: throttle.NewGroups(store.Node()), whole: make(chan struct{})}
	r.idlers = idlers.New(divide(n.cfg.Node.Memory).idle)
	p.geo, r.settings.Cluster = geo.New(b, r.whole, n.log), b.Cluster
	n.onStop(p.geo.Close)
	if config.Clustered(n.cfg.Cluster) {
		if p.member, err = n.join(ctx, cluster.Config{
			System: system, Store: store, NewTopic: r.new, Refusal: disk.Refusal, Observer: p.observer.PID, Renew: n.renew,
		}); err != nil {
			return p, err
		}
		n.onStop(p.member.Close)
		p.observer.Join(p.member)
		b.Catalog, b.Placement = p.member.Catalog(), p.member
	} else {
		if _, joined := store.Membership(); joined != "" {
			return p, fmt.Errorf("data directory %s belongs to a cluster, and cluster.peers is empty; set it, or if the other nodes are lost for good, run `geminga cluster recover`",
				n.cfg.Node.DataDir)
		}
		if b.Catalog, err = catalog.Start(system, store, log); err != nil {
			return p, err
		}
		b.Placement = cluster.StartSingle(cluster.SingleConfig{
			System: system, Store: store, Log: log, Catalog: b.Catalog, NewTopic: r.new, URLs: n.addresses.Advertised(),
		})
	}
	n.startArchive(p)
	close(r.whole)
	n.background(func(ctx context.Context) { p.geo.Run(ctx, p.leads) })
	if err := n.shareGroups(r.groups, p); err != nil {
		return p, err
	}
	return p, n.seed(ctx, b)
}
