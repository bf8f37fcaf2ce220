package gateway

import (
	"errors"
	"slices"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/wire"
	"github.com/geminga-mq/geminga/internal/wire/pb"
	"github.com/geminga-mq/geminga/topics"
)

func (c *connection) liveConsumer(id uint64) (*consumer, error) {
	if k := c.consumers[id]; k != nil && k.live && !k.closing {
		return k, nil
	}
	return nil, fault.New(fault.ConsumerNotFound, "consumer %d is not subscribed on this connection; wait until it has reconnected", id)
}

func (c *connection) unsubscribe(msg *pb.Unsubscribe) error {
	k, err := c.liveConsumer(msg.Consumer)
	if err != nil {
		return err
	}
	unsubscribe := topics.Unsubscribe{Subscription: k.subscribe.Subscription.Name, By: c.session(k.id), Force: msg.Force}
	ask(c, k.actor, unsubscribe, func(_ kit.Done, err error) {
		if err == nil {
			withRole(c, unsubscribe.By.ID, c.forget)
		} else if errors.Is(err, fault.Unavailable) {
			// The topic may yet drop the subscription, and would not tell this consumer.
			withRole(c, unsubscribe.By.ID, func(k *consumer) {
				c.host.Send(k.dispatcher, dispatchers.Leave{Session: unsubscribe.By})
				c.ended(k)
			})
		}
		c.conclude(msg.Request, err)
	})
	return nil
}

func (c *connection) lastID(msg *pb.LastId) error {
	k, err := c.liveConsumer(msg.Consumer)
	if err != nil {
		return err
	}
	last := topics.Last{Subscription: k.subscribe.Subscription.Name, Compacted: k.subscribe.Subscription.Compacted}
	ask(c, k.actor, last, func(tail topics.Tail, err error) {
		if err != nil {
			c.fail(msg.Request, err)
			return
		}
		mark := messageID(tail.MarkDelete, k.partition, -1)
		if tail.SoughtEnd && !c.speaks(javaClient) {
			// A reader with an inclusive start takes a mark at the last entry to
			// mean that this one is still to come. The place just before the
			// next entry's first message means "nothing yet" to every reader.
			// Java's goes back to the last entry, so for it that one is to come.
			mark = messageID(entry.ID{Ledger: tail.MarkDelete.Ledger, Entry: tail.MarkDelete.Entry + 1}, k.partition, -2)
		}
		c.reply(&pb.Command{Body: &pb.Command_LastIdResponse{LastIdResponse: &pb.LastIdResponse{
			Request: &msg.Request, Last: messageID(tail.ID, k.partition, tail.BatchSize-1), MarkDelete: mark,
		}}})
	})
	return nil
}

func messageID(id entry.ID, partition int, batchIndex int32) *pb.MessageId {
	return &pb.MessageId{Ledger: &id.Ledger, Entry: &id.Entry, Partition: new(int32(partition)), BatchIndex: &batchIndex}
}

func (c *connection) consumerStats(msg *pb.ConsumerStats) {
	answer := func(stats *pb.ConsumerStatsResponse, err error) {
		if err != nil {
			stats = &pb.ConsumerStatsResponse{Code: wire.Code(err), Text: err.Error()}
		}
		stats.Request = &msg.Request
		c.reply(&pb.Command{Body: &pb.Command_ConsumerStatsResponse{ConsumerStatsResponse: stats}})
	}
	k, err := c.liveConsumer(msg.Consumer)
	if err != nil {
		answer(nil, err)
		return
	}
	self := c.session(k.id)
	ask(c, k.dispatcher, dispatchers.Describe{}, func(all dispatchers.Stats, err error) {
		i := slices.IndexFunc(all.Consumers, func(s dispatchers.ConsumerStats) bool { return s.Session == self })
		if err != nil || i < 0 {
			answer(nil, fault.New(fault.ConsumerNotFound, "consumer %d has been closed; wait until it has reconnected", msg.Consumer))
			return
		}
		s := all.Consumers[i]
		answer(&pb.ConsumerStatsResponse{
			Name: &s.Client.Name, Address: &s.Client.Address, Since: new(s.Client.Since.Format(time.RFC3339)), Type: new(string(all.Type)),
			MessageRate: &s.Out.MessageRate, ByteRate: &s.Out.ByteRate, RedeliveryRate: &s.Redelivered.MessageRate, AckRate: &s.Acked.MessageRate,
			Permits: new(uint64(max(s.Permits, 0))), Unacked: new(uint64(s.Unacked)), Blocked: &s.Blocked, Backlog: new(uint64(all.Backlog)),
		}, nil)
	})
}
