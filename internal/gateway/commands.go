package gateway

import (
	"errors"
	"fmt"

	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/wire"
	"github.com/geminga-mq/geminga/internal/wire/pb"
)

const (
	// maxRequests is the most requests of one connection that wait for an answer.
	maxRequests      = 20_000
	maxClientVersion = 256
)

var (
	errOutOfOrder = errors.New("command out of order")
	errBusy       = fault.New(fault.Overloaded, "the connection has too many requests under way; read their answers first")
)

func (c *connection) receive(b *batch) {
	defer b.recycle()
	if len(c.probers) > 0 && !c.finishing {
		c.answerProbes()
	}
	var unused int64
	for i := range b.frames {
		f := &b.frames[i]
		if i == 0 || !sameProducer(f, &b.frames[i-1]) {
			c.reserveSends(b.frames[i:])
		}
		kept, err := c.take(f)
		if err != nil {
			c.finish(err)
		}
		if !kept {
			unused += cost(f)
		}
	}
	c.sendGathered()
	c.credit.give(unused)
}

// take reports whether the frame's credit is kept until a confirmation.
func (c *connection) take(f *wire.Frame) (kept bool, err error) {
	if c.finishing {
		return false, nil
	}
	switch body := f.Command.GetBody().(type) {
	case nil:
		return c.send(&f.Send, cost(f))
	case *pb.Command_Ack:
		return c.ack(body.Ack, cost(f)), nil
	case *pb.Command_Flow:
		c.flow(body.Flow)
		return false, nil
	}
	// What follows may depend on the sends and acks before it.
	c.sendGathered()
	return false, c.admit(f.Command)
}

func (c *connection) gather(r role) {
	if l := r.base(); !l.gathering {
		l.gathering, c.gathered = true, append(c.gathered, r)
	}
}

// sendGathered sends one message for each role that the batch concerned.
func (c *connection) sendGathered() {
	for _, r := range c.gathered {
		r.base().gathering = false
		r.pass(c)
	}
	clear(c.gathered)
	c.gathered = c.gathered[:0]
}

// command runs what has passed the rule that demandOf gives it.
func (c *connection) command(command *pb.Command) error {
	switch body := command.Body.(type) {
	case *pb.Command_Ping:
		c.reply(&pb.Command{Body: &pb.Command_Pong{Pong: &pb.Empty{}}})
	case *pb.Command_Pong:
	case *pb.Command_AuthResponse:
		c.answered(body.AuthResponse)
	case *pb.Command_Partitions:
		c.partitions(command, body.Partitions)
	case *pb.Command_Lookup:
		c.lookup(command, body.Lookup)
	case *pb.Command_Topics:
		c.listTopics(body.Topics)
	case *pb.Command_Watch:
		c.failIf(body.Watch.Request, c.watchTopics(body.Watch))
	case *pb.Command_WatchClose:
		delete(c.watchers.byID, body.WatchClose.Watcher)
		c.succeed(body.WatchClose.Request)
	case *pb.Command_Producer:
		c.failIf(body.Producer.Request, c.openProducer(body.Producer))
	case *pb.Command_Share:
		c.share(body.Share)
	case *pb.Command_CloseProducer:
		closeOnRequest(c, c.producers, body.CloseProducer)
	case *pb.Command_Subscribe:
		c.failIf(body.Subscribe.Request, c.openConsumer(body.Subscribe))
	case *pb.Command_CloseConsumer:
		closeOnRequest(c, c.consumers, body.CloseConsumer)
	case *pb.Command_Redeliver:
		c.redeliver(body.Redeliver)
	case *pb.Command_Unsubscribe:
		c.failIf(body.Unsubscribe.Request, c.unsubscribe(body.Unsubscribe))
	case *pb.Command_Seek:
		c.failIf(body.Seek.Request, c.seek(body.Seek))
	case *pb.Command_GetSchema:
		c.getSchema(command, body.GetSchema)
	case *pb.Command_RegisterSchema:
		c.registerSchema(command, body.RegisterSchema)
	case *pb.Command_LastId:
		c.failIf(body.LastId.Request, c.lastID(body.LastId))
	case *pb.Command_ConsumerStats:
		c.consumerStats(body.ConsumerStats)
	case *pb.Command_CoordinatorConnect:
		c.connectCoordinator(body.CoordinatorConnect)
	case *pb.Command_NewTxn:
		c.newTxn(body.NewTxn)
	case *pb.Command_AddPartitionToTxn:
		c.addPartitions(body.AddPartitionToTxn)
	case *pb.Command_AddSubscriptionToTxn:
		c.addSubscriptions(body.AddSubscriptionToTxn)
	case *pb.Command_EndTxn:
		c.endTxn(body.EndTxn)
	default:
		return fmt.Errorf("%w: only a broker sends command %d", errOutOfOrder, command.Type)
	}
	return nil
}
