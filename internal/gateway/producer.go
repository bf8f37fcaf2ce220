package gateway

import (
	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/session"
	"github.com/geminga-mq/geminga/internal/wire/pb"
	"github.com/geminga-mq/geminga/topics"
)

var accessModes = map[pb.Producer_Access]topics.Access{
	pb.Producer_ACCESS_SHARED:    topics.Shared,
	pb.Producer_ACCESS_EXCLUSIVE: topics.Exclusive,
	pb.Producer_ACCESS_WAIT:      topics.WaitForExclusive,
	pb.Producer_ACCESS_FENCE:     topics.ExclusiveWithFencing,
}

type producer struct {
	link
	attach     topics.Attach
	attached   topics.Attached
	reconnects uint64
	rules      sendRules

	next    flight
	flights []flight // with the topic, the oldest first
	trail   *trail   // nil unless the client is Go's
	// gap is the sequence number of a damaged send, until another is accepted.
	gap *int64
	// evicted is set from the moment that the gateway decides to drop the producer.
	evicted bool
	refusal *pb.SendError // to go with the drop
	// failsSend says that the client is to give up on the refused send.
	failsSend bool
	// warned says that the log has heard of a send that came too late for deduplication.
	warned bool
}

func (c *connection) openProducer(msg *pb.Producer) error {
	l, err := c.newLink(msg.Topic, msg.Name, msg.Producer, msg.Request, msg.Metadata)
	if err != nil {
		return err
	}
	if l.topic.System() {
		return fault.New(fault.NotAllowed, "%s is a system topic, which only the broker writes; send to another", l.topic)
	}
	access, ok := accessModes[msg.Access]
	if !ok {
		return fault.New(fault.Unsupported, "producer access mode %d is unknown", msg.Access)
	}
	if msg.InitialSubscription != "" {
		if err := checkSubscription(msg.InitialSubscription); err != nil {
			return err
		}
	}
	origin, prepare, err := c.originOf(msg, l.topic)
	if err != nil {
		return err
	}
	if old := c.producers[msg.Producer]; old != nil {
		if !old.closing && !old.evicted && msg.Reconnects <= old.reconnects {
			if err = old.repeated(l.topic); err == nil {
				c.confirmProducer(old, msg.Request, true)
			}
			return err
		}
		c.close(old)
	}
	// Clients fail their pending sends on this refusal, and on no answer to a send.
	// A new producer is let in: a consumer may need one before it can ack.
	if err := c.sendRefusal(l.topic); err != nil && msg.Reconnects > 0 {
		return err
	}
	if l.client.Name == "" {
		l.client.Name = c.gateway.newProducerName()
	}
	l.produces, l.schema = origin == nil, c.schemaOf(msg.Schema)
	p := &producer{link: l, reconnects: msg.Reconnects, trail: c.trailOf(msg.Producer), attach: topics.Attach{
		Client: l.client, Access: access, Epoch: (*topics.Epoch)(msg.TopicEpoch), InitialSubscription: msg.InitialSubscription, Origin: origin,
	}}
	c.producers[msg.Producer], c.producerIDs = p, max(c.producerIDs, msg.Producer+1)
	c.open(p, prepare)
	return nil
}

func (c *connection) sendRefusal(topic names.Topic) *fault.Error {
	if topic.Domain == names.NonPersistent {
		return nil
	}
	return c.gateway.SendRefusal()
}

func (p *producer) greeting(s session.Session) any {
	attach := p.attach
	attach.Session = s
	return attach
}

func (p *producer) farewell(s session.Session) kit.Letter {
	return kit.Letter{To: p.actor, Message: topics.Detach{Session: s}}
}

func (c *connection) queued(p *producer) {
	p.retries, p.attached.LastSequence = 0, -1
	c.confirmProducer(p, p.request, false)
}

func (c *connection) attached(p *producer, msg topics.Attached) {
	p.live, p.attached = true, msg
	c.confirmProducer(p, p.request, true)
}

func (c *connection) confirmProducer(p *producer, request uint64, ready bool) {
	c.reply(&pb.Command{Body: &pb.Command_ProducerSuccess{ProducerSuccess: &pb.ProducerSuccess{
		Request: &request, Name: &p.client.Name, LastSequence: &p.attached.LastSequence,
		SchemaVersion: append([]byte{}, p.schemaVersion...), TopicEpoch: (*uint64)(p.attached.Epoch), Ready: &ready, Mark: p.mark(),
	}}})
}

// dropped orders the close and the error. After the error, the Go client would not know
// the producer any more, and so never reconnect it. After the close, the Java client
// would not, and so repeat the refused send.
func (p *producer) dropped(c *connection) {
	c.keepTrail(p)
	if len(p.flights) > 0 && c.speaks(cppClient) {
		// It crashes on a checksum error for any but its oldest send, and will repeat them all.
		p.failsSend, p.refusal = false, nil
	}
	if p.failsSend && !c.speaks(goClient) {
		c.reply(&pb.Command{Body: &pb.Command_SendError{SendError: p.refusal}})
		p.refusal = nil
	}
	c.reply(&pb.Command{Body: &pb.Command_CloseProducer{CloseProducer: c.closeNotice(&p.link)}})
	if p.refusal != nil {
		c.reply(&pb.Command{Body: &pb.Command_SendError{SendError: p.refusal}})
	}
}

func (p *producer) remove(c *connection) {
	if c.producers[p.client.ID] == p {
		delete(c.producers, p.client.ID)
	}
	for _, f := range p.flights {
		c.land(f)
	}
	p.flights = nil
}
