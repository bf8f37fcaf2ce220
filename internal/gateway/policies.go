package gateway

import (
	"time"

	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/policy"
	"github.com/geminga-mq/geminga/internal/wire"
)

// sendRules are the policies that judge each send. The gateway holds them, since
// it keeps refusals in order with receipts.
type sendRules struct {
	version      uint64 // of the catalog that they were read from
	maxSize      int64
	delays       policy.Delays
	deduplicated bool
	geoRules
}

func (c *connection) readRules(p *producer) {
	if view := c.gateway.Broker.Catalog.View(); view.Version() != p.rules.version {
		set := view.TopicPolicies(p.topic)
		p.rules = sendRules{
			version: view.Version(), maxSize: policy.MaxMessageSize.In(set), delays: policy.DelayedDelivery.In(set), deduplicated: policy.Deduplication.In(set),
		}
		p.rules.forProducer(p, set)
	}
}

// apply returns why the send is refused. It may clear its delay.
func (r *sendRules) apply(s *wire.Send) *fault.Error {
	if s.Routed || s.Stamped || s.Txn != nil {
		if err := r.route(s); err != nil {
			return err
		}
	}
	// As in Pulsar, the size of a message in chunks is not limited.
	if r.maxSize > 0 && int64(len(s.Data)) > r.maxSize && s.Chunk.Count == 0 {
		return fault.New(fault.NotAllowed, "the message has %d bytes with its metadata, over the topic's max-message-size (%d); raise that, or send it in chunks",
			len(s.Data), r.maxSize)
	}
	switch longest := r.delays.Max(); {
	case s.DeliverAt == 0:
	case !r.delays.Active:
		s.DeliverAt = 0
	case longest > 0 && !r.replicator && s.DeliverAt > max(s.PublishTime, time.Now().UnixMilli())+longest.Milliseconds():
		return fault.New(fault.NotAllowed, "the message is delayed by more than the topic's limit of %v; send it later, or raise that in delayed-delivery", longest)
	}
	return nil
}
