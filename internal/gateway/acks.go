package gateway

import (
	"slices"

	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/wire"
	"github.com/geminga-mq/geminga/internal/wire/pb"
)

var (
	errAckLost    = fault.New(fault.Unavailable, "the consumer was closed before its ack was stored; ack the message when it comes again")
	errCumulative = fault.New(fault.NotAllowed, "a cumulative ack names exactly one message")
)

// An ackFlight is the acks of one dispatchers.Feedback.
type ackFlight struct {
	receipts []ackReceipt
	credit   int64
}

// An ackReceipt is owed for a feedback's acks from first up to end.
type ackReceipt struct {
	request    uint64
	first, end int
}

// ack reports whether the ack is on its way to the dispatcher.
func (c *connection) ack(msg *pb.Ack, credit int64) bool {
	var refusal *fault.Error
	switch k := c.consumers[msg.Consumer]; {
	case k == nil || !k.live || k.closing:
		refusal = errAckLost
	case msg.Cumulative && len(msg.Ids) != 1:
		refusal = errCumulative
	case len(msg.Ids) > 0:
		if msg.Request != nil {
			k.next.receipts = append(k.next.receipts, ackReceipt{*msg.Request, len(k.acks), len(k.acks) + len(msg.Ids)})
		}
		in := wire.TxnOf(msg.TxnHigh, msg.TxnLow)
		k.acks = slices.Grow(k.acks, len(msg.Ids))
		for _, id := range msg.Ids {
			k.acks = append(k.acks, dispatchers.Ack{ID: idOf(id), Left: leftOf(id), Cumulative: msg.Cumulative, Txn: in})
		}
		k.next.credit += credit
		c.gather(k)
		return true
	}
	if msg.Request != nil {
		c.answerAck(msg.Consumer, *msg.Request, refusal)
	}
	return false
}

// flow drops the permits that a Go client gives amid its subscribe, as one with no receiver
// queue can. It gives them again, and may discard a message that comes right behind the success.
func (c *connection) flow(msg *pb.Flow) {
	if k := c.consumers[msg.Consumer]; k != nil && !k.closing && (k.live || !c.speaks(goClient)) {
		k.permits += int64(msg.Permits)
		c.tellActive(k)
		c.gather(k)
	}
}

func (k *consumer) pass(c *connection) {
	permits := k.permits
	if k.held {
		permits = 0
	}
	if !k.live || permits == 0 && len(k.acks) == 0 {
		return
	}
	c.host.Send(k.dispatcher, dispatchers.Feedback{Session: c.session(k.id), Permits: permits, Acks: k.acks})
	if len(k.acks) > 0 {
		k.flights = append(k.flights, k.next)
	}
	k.permits, k.acks, k.next = k.permits-permits, nil, ackFlight{}
}

func (c *connection) acked(k *consumer, refused []dispatchers.Refusal) {
	f := shift(&k.flights)
	for _, receipt := range f.receipts {
		var refusal *fault.Error
		for ; len(refused) > 0 && refused[0].Index < receipt.end; refused = refused[1:] {
			if refused[0].Index >= receipt.first {
				refusal = refused[0].Err
			}
		}
		c.answerAck(k.client.ID, receipt.request, refusal)
	}
	c.credit.give(f.credit)
}

func (c *connection) answerAck(consumer, request uint64, refusal *fault.Error) {
	answer := &pb.AckResponse{Consumer: &consumer, Request: &request}
	if refusal != nil {
		answer.Code, answer.Text = wire.Code(refusal), refusal.Text
	}
	c.reply(&pb.Command{Body: &pb.Command_AckResponse{AckResponse: answer}})
}

func (c *connection) redeliver(msg *pb.Redeliver) {
	k, err := c.liveConsumer(msg.Consumer)
	if err != nil {
		return // What it held comes again in any case.
	}
	redeliver := dispatchers.Redeliver{Session: c.session(k.id), Epoch: msg.Epoch}
	for _, id := range msg.Ids {
		redeliver.IDs = append(redeliver.IDs, idOf(id))
	}
	c.host.Send(k.dispatcher, redeliver)
}
