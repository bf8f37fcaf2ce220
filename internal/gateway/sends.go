package gateway

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/wire"
	"github.com/geminga-mq/geminga/internal/wire/pb"
	"github.com/geminga-mq/geminga/topics"
)

const (
	// receiptSize is enough for most receipts.
	receiptSize = 40
	// deliveryRoom is enough for a delivery's command, with the ack set of a
	// batch of 5,000 messages.
	deliveryRoom = 1 << 10
)

// A flight is the sends of one topics.Publish.
type flight struct {
	sends []topics.Send
	// held is the credit that has been given back to the node early.
	credit, held int64
	// damaged are the refusals that must follow its receipts, to keep the order.
	damaged []*pb.SendError
}

func sameProducer(a, b *wire.Frame) bool {
	return a.Command == nil && b.Command == nil && a.Send.Producer == b.Send.Producer
}

// reserveSends allocates once for the sends of one producer that begin frames.
func (c *connection) reserveSends(frames []wire.Frame) {
	count := 0
	for count < len(frames) && sameProducer(&frames[0], &frames[count]) {
		count++
	}
	if count < 2 {
		return
	}
	if p := c.producers[frames[0].Send.Producer]; p != nil {
		p.next.sends = slices.Grow(p.next.sends, count)
	}
}

// send reports whether the send is on its way to the topic.
func (c *connection) send(s *wire.Send, credit int64) (bool, error) {
	p, trail := c.producers[s.Producer], c.trails[s.Producer]
	if p != nil {
		c.readRules(p)
		trail = p.trail
	}
	switch skips := trail.follow(s); {
	case p == nil && s.Producer >= c.producerIDs:
		return false, fmt.Errorf("%w: a send for producer %d, which was never created", errOutOfOrder, s.Producer)
	case p == nil || !p.live || p.closing || p.evicted:
		// It crossed the close on the wire, and the client will send it again.
		trail.lose()
		return false, nil
	case skips:
		c.doubt(p)
		return false, nil
	case p.skipsGap(s):
		c.evict(p, nil)
		return false, nil
	}
	c.resumeTrail(p)
	if refusal := cmp.Or(s.Refusal, c.undeliverable(p, s), p.rules.apply(s), c.sendRefusal(p.topic)); refusal != nil {
		return c.refuseSend(p, s, refusal, credit), nil
	}
	p.gap = nil
	p.next.sends = append(p.next.sends, topics.Send{Header: s.Header, Data: s.Data, Sequence: s.Sequence, LastSequence: s.LastSequence, Txn: s.Txn})
	p.next.credit += credit
	c.gather(p)
	return true, nil
}

// skipsGap reports whether s must not be stored before a damaged send's repeat.
func (p *producer) skipsGap(s *wire.Send) bool {
	switch {
	case p.gap == nil:
		return false
	case s.Sequence == *p.gap:
		// Chunks share a number, and a damaged one does not say which it was.
		return s.Chunk.Index > 0
	}
	// It could make the repeat look like a duplicate.
	return p.attached.Deduplicated || p.rules.deduplicated
}

// undeliverable refuses an entry whose delivery would be over the frame limit.
// Consumers would hang up on it each time, and never get past it.
func (c *connection) undeliverable(p *producer, s *wire.Send) *fault.Error {
	// A client's entry leaves room for what a replicator adds.
	if room := c.gateway.maxFrame() - deliveryRoom - len(s.Data); room >= wire.StampRoom || room >= 0 && p.replicates() {
		return nil
	}
	return fault.New(fault.NotAllowed, "the message has %d bytes with its metadata, over broker.max_message_size (%d); raise that, or send it in chunks",
		len(s.Data), c.gateway.MaxMessageSize)
}

// refuseSend reports whether the refusal waits, and keeps its credit.
func (c *connection) refuseSend(p *producer, s *wire.Send, why *fault.Error, credit int64) bool {
	refusal := &pb.SendError{Producer: new(s.Producer), Sequence: new(s.Sequence), Code: wire.Code(why), Text: &why.Text}
	if why.Kind != fault.BadChecksum || p.replicates() {
		// On any other code, clients drop the whole connection and send it again.
		refusal.Code = new(pb.Code_CODE_NOT_ALLOWED)
		// A full disk passes, and a replicator's numbers are no range.
		if p.failsSend = why.Kind != fault.DiskFull && !p.replicates(); p.failsSend {
			refusal.Sequence = new(max(s.Sequence, s.LastSequence))
		}
		// The C++ client gives a send up on this code alone, and never times out one that
		// it repeats. If it gave up a chunk, it could report the message's last as sent.
		if p.failsSend && c.speaks(cppClient) && s.Chunk.Count == 0 {
			refusal.Sequence, refusal.Code = new(s.Sequence), new(pb.Code_CODE_CHECKSUM)
		}
		c.evict(p, refusal)
		return false
	}
	p.gap = refusal.Sequence
	if p.pass(c); len(p.flights) == 0 {
		c.reply(&pb.Command{Body: &pb.Command_SendError{SendError: refusal}})
		return false
	}
	last := &p.flights[len(p.flights)-1]
	last.damaged, last.credit = append(last.damaged, refusal), last.credit+credit
	return true
}

// evict drops a producer once its earlier sends have their receipts.
func (c *connection) evict(p *producer, refusal *pb.SendError) {
	p.pass(c)
	p.evicted, p.refusal = true, refusal
	c.host.Send(p.actor, topics.Detach{Session: c.session(p.id)})
}

func (p *producer) pass(c *connection) {
	if len(p.next.sends) > 0 {
		c.host.Send(p.actor, topics.Publish{Session: c.session(p.id), Sends: p.next.sends})
		p.flights, p.next = append(p.flights, p.next), flight{}
	}
}

func (c *connection) receipts(p *producer, msg topics.Receipts) {
	f, ids := p.flights[0], msg.IDs
	c.replies = slices.Grow(c.replies, len(ids)*receiptSize)
	for i, id := range ids {
		c.replies = wire.AppendReceipt(c.replies, p.client.ID, f.sends[i].Sequence, f.sends[i].LastSequence, id)
		if id == entry.Earliest {
			c.noteRepeat(p, f.sends[i].Sequence)
		}
	}
	if msg.Late == nil && len(ids) < len(f.sends) {
		// The others wait for a publish rate.
		p.flights[0].sends = f.sends[len(ids):]
		c.settle()
		return
	}
	shift(&p.flights)
	if msg.Late != nil {
		late := &f.sends[len(ids)]
		c.refuseLate(p, max(late.Sequence, late.LastSequence), msg.Late)
		f.damaged = nil
	}
	for _, refusal := range f.damaged {
		c.reply(&pb.Command{Body: &pb.Command_SendError{SendError: refusal}})
	}
	c.land(f)
	c.settle()
}

// noteRepeat follows a send that deduplication has dropped. A producer that has not
// reconnected repeats nothing above the number that it was told when it attached.
func (c *connection) noteRepeat(p *producer, sequence int64) {
	if !p.warned && !p.replicates() && p.reconnects == 0 && sequence > p.attached.LastSequence {
		p.warned = true
		c.host.Log().Warn("a producer's sequence ids have gone back, and deduplication drops those sends; see docs/policies.md unless they are repeats",
			"topic", p.topic.String(), "producer", p.client.Name, "sequence", sequence)
	}
}

// hold charges a producer's sends to its connection alone while they wait for a
// publish rate or for other clusters, or a few slow topics could take all of the node's credit.
func (c *connection) hold(p *producer) {
	for i := range p.flights {
		f := &p.flights[i]
		c.credit.hold(f.credit)
		f.held, f.credit = f.held+f.credit, 0
	}
}

// land gives back the credit of a flight that is over.
func (c *connection) land(f flight) {
	c.credit.give(f.credit)
	c.credit.unhold(f.held)
}

// shift removes and returns a queue's first element.
func shift[T any](queue *[]T) T {
	first := (*queue)[0]
	clear((*queue)[:1])
	*queue = (*queue)[1:]
	return first
}
