package gateway

import (
	"context"
	"time"

	"github.com/geminga-mq/geminga/internal/broker"
	"github.com/geminga-mq/geminga/internal/coordinator"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/txn"
	"github.com/geminga-mq/geminga/internal/wire"
	"github.com/geminga-mq/geminga/internal/wire/pb"
)

// A connection keeps nothing of transactions, and passes each request to its
// coordinator wherever that is. So a coordinator moves unnoticed by clients.

func (c *connection) connectCoordinator(msg *pb.CoordinatorConnect) {
	request(c, func(ctx context.Context) (*pb.Outcome, error) {
		return nil, c.gateway.Broker.ReachCoordinator(ctx, msg.Coordinator)
	}, func(_ *pb.Outcome, err error) {
		answer := &pb.Outcome{Request: &msg.Request}
		if err != nil {
			answer.Code, answer.Text = wire.Code(err), err.Error()
		}
		c.reply(&pb.Command{Body: &pb.Command_CoordinatorConnectResponse{CoordinatorConnectResponse: answer}})
	})
}

// txnRequest runs work, which returns the transaction that the answer is to name.
func (c *connection) txnRequest(number uint64, work func(context.Context) (txn.ID, error), wrap func(*pb.TxnOutcome) *pb.Command) {
	request(c, work, func(id txn.ID, err error) {
		answer := &pb.TxnOutcome{Request: &number, TxnHigh: &id.Coordinator, TxnLow: &id.Number}
		if err != nil {
			answer.Code, answer.Text = wire.Code(err), err.Error()
		}
		c.reply(wrap(answer))
	})
}

func (c *connection) newTxn(msg *pb.NewTxn) {
	tooLong := uint64(coordinator.MaxTimeout.Milliseconds()) + 1
	b, begin := c.gateway.Broker, coordinator.Begin{Timeout: time.Duration(min(msg.TimeoutMillis, tooLong)) * time.Millisecond, Role: c.login.Role}
	c.txnRequest(msg.Request, func(ctx context.Context) (id txn.ID, err error) {
		if err = b.ReachCoordinator(ctx, msg.Coordinator); err == nil {
			id, err = broker.AskCoordinator[txn.ID](ctx, b, msg.Coordinator, begin)
		}
		// The Java client finds the request by the coordinator, even if it has failed.
		id.Coordinator = msg.Coordinator
		return id, err
	}, func(answer *pb.TxnOutcome) *pb.Command {
		return &pb.Command{Body: &pb.Command_NewTxnResponse{NewTxnResponse: answer}}
	})
}

func (c *connection) addPartitions(msg *pb.AddPartitionToTxn) {
	id, caller := txn.ID{Coordinator: msg.TxnHigh, Number: msg.TxnLow}, c.login.Caller
	c.txnRequest(msg.Request, func(ctx context.Context) (txn.ID, error) {
		for _, topic := range msg.Topics {
			if err := c.gateway.Broker.JoinTxn(ctx, id, caller, topic, ""); err != nil {
				return id, err
			}
		}
		return id, nil
	}, func(answer *pb.TxnOutcome) *pb.Command {
		return &pb.Command{Body: &pb.Command_AddPartitionToTxnResponse{AddPartitionToTxnResponse: answer}}
	})
}

func (c *connection) addSubscriptions(msg *pb.AddSubscriptionToTxn) {
	id, caller := txn.ID{Coordinator: msg.TxnHigh, Number: msg.TxnLow}, c.login.Caller
	c.txnRequest(msg.Request, func(ctx context.Context) (txn.ID, error) {
		for _, sub := range msg.Subscriptions {
			if sub.Name == "" {
				return id, fault.New(fault.InvalidName, "a subscription to add to transaction %s has no name", id)
			}
			if err := c.gateway.Broker.JoinTxn(ctx, id, caller, sub.Topic, sub.Name); err != nil {
				return id, err
			}
		}
		return id, nil
	}, func(answer *pb.TxnOutcome) *pb.Command {
		return &pb.Command{Body: &pb.Command_AddSubscriptionToTxnResponse{AddSubscriptionToTxnResponse: answer}}
	})
}

func (c *connection) endTxn(msg *pb.EndTxn) {
	id, caller := txn.ID{Coordinator: msg.TxnHigh, Number: msg.TxnLow}, c.login.Caller
	c.txnRequest(msg.Request, func(ctx context.Context) (txn.ID, error) {
		if msg.Action != pb.EndTxn_ACTION_COMMIT && msg.Action != pb.EndTxn_ACTION_ABORT {
			return id, fault.New(fault.Invalid, "end transaction %s: action %d is unknown; commit or abort", id, msg.Action)
		}
		return id, c.gateway.Broker.EndTxn(ctx, id, caller, msg.Action == pb.EndTxn_ACTION_COMMIT)
	}, func(answer *pb.TxnOutcome) *pb.Command {
		return &pb.Command{Body: &pb.Command_EndTxnResponse{EndTxnResponse: answer}}
	})
}

// refuseLate refuses a send whose transaction has ended. Its topic has dropped the
// sends after it, and is ending the producer. The Java client knows a refused batch by
// its highest sequence number.
func (c *connection) refuseLate(p *producer, sequence int64, why *fault.Error) {
	refusal := &pb.SendError{Producer: &p.client.ID, Sequence: &sequence, Code: new(pb.Code_CODE_NOT_ALLOWED), Text: &why.Text}
	p.evicted, p.refusal, p.failsSend = true, refusal, true
}
