package gateway

import (
	"cmp"
	"context"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/auth"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/geo"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/policy"
	"github.com/geminga-mq/geminga/internal/wire"
	"github.com/geminga-mq/geminga/internal/wire/pb"
	"github.com/geminga-mq/geminga/topics"
)

// replicatorRule is for whoever speaks for another cluster. It moves that cluster's mark
// and acks for subscriptions, and so could have messages dropped.
const replicatorRule = auth.TenantAdmin

var errRouted = fault.New(fault.NotAllowed,
	"a topic that is replicated synchronously takes no message that names its own clusters; leave those out, or disable sync-replication on the topic")

func demandOfShare(msg *pb.Share) demand {
	switch subject := msg.Subject.(type) {
	case *pb.Share_SharedTopic:
		return onTopic(replicatorRule, subject.SharedTopic.GetName(), msg.Request)
	case *pb.Share_SharedProgress:
		return onTopic(replicatorRule, subject.SharedProgress.GetTopic(), msg.Request)
	}
	return demand{rule: auth.Superuser, request: msg.Request}
}

func (c *connection) share(msg *pb.Share) {
	request(c, func(ctx context.Context) (kit.Done, error) {
		return kit.Done{}, geo.Accept(ctx, c.gateway.Broker, c.gateway.Log, msg)
	}, func(_ kit.Done, err error) { c.conclude(msg.Request, err) })
}

// originOf returns nil for a producer that is no replicator, and otherwise also what
// to wait for before it attaches.
func (c *connection) originOf(msg *pb.Producer, topic names.Topic) (*topics.Origin, func(context.Context) error, error) {
	r, b := msg.Replicator, c.gateway.Broker
	if r == nil {
		if _, kept := names.ReplicatorOf(msg.Name); kept {
			return nil, nil, fault.New(fault.NotAllowed, "producer %.80q: names like it are kept for the replicators of Geminga's clusters; use another", msg.Name)
		}
		return nil, nil, nil
	}
	origin, err := &topics.Origin{Cluster: r.From, Life: r.Life, Subscriptions: r.Subscriptions}, geo.CheckEnds(b, r.From, r.To)
	for _, name := range r.Subscriptions {
		err = cmp.Or(err, names.CheckSubscription(name))
	}
	if r.Forget != nil {
		origin.Forget = new(geo.MarkOf(r.Forget))
	}
	return origin, func(ctx context.Context) error { return geo.EnsureTopic(ctx, b, topic, r.Partitions) }, err
}

// replicatesTo reports whether the client is a replicator of the topic. Its schemas
// have been admitted where they come from, by an admin if need be.
func (c *connection) replicatesTo(topic names.Topic) bool {
	for _, p := range c.producers {
		if p.replicates() && p.topic == topic && !p.closing {
			return true
		}
	}
	return false
}

func (p *producer) replicates() bool { return p.attach.Origin != nil }

func (p *producer) mark() *pb.Mark {
	if p.attached.Mark == nil {
		return nil
	}
	return geo.WireMark(*p.attached.Mark)
}

// geoRules are the part of sendRules that concerns other clusters.
type geoRules struct{ replicator, synchronous bool }

// forProducer lifts the limits that a replicator's messages have passed where they were published.
func (r *sendRules) forProducer(p *producer, set policy.Set) {
	if r.replicator = p.replicates(); r.replicator {
		r.maxSize = 0
		return
	}
	r.synchronous = !policy.SyncReplication.In(set).Disabled && p.topic.Domain == names.Persistent
}

// route is for a send that is Routed, Stamped or in a transaction.
func (r geoRules) route(s *wire.Send) *fault.Error {
	switch {
	case r.replicator && s.Txn != nil:
		return fault.New(fault.NotAllowed, "a replicator sends in no transaction")
	case r.synchronous && s.Txn != nil:
		return topics.ErrSynchronousTxn
	case r.synchronous && s.Routed:
		return errRouted
	case s.Stamped && !r.replicator:
		// Replicated subscriptions ack by origins, so only a replicator may state one.
		data, err := wire.Unstamp(s.Data)
		if s.Data = data; err != nil {
			return fault.From(err)
		}
	}
	return nil
}
