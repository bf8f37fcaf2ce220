package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/wire"
	"github.com/geminga-mq/geminga/internal/wire/pb"
	"github.com/geminga-mq/geminga/test/rig"
	"github.com/geminga-mq/geminga/topics"
)

// askMany sends the commands of the ids from first up to end, none of which may be refused.
func (s *socket) askMany(first, end uint64, command func(id uint64) *pb.Command) {
	const atOnce = 1000
	for ; first < end; first += atOnce {
		var frames []byte
		for id := first; id < min(first+atOnce, end); id++ {
			frames = wire.AppendCommand(frames, command(id))
		}
		require.NoError(s.t, s.conn.SetDeadline(time.Now().Add(rig.Patience)))
		_, err := s.conn.Write(frames)
		require.NoError(s.t, err)
		for range min(atOnce, end-first) {
			require.Nil(s.t, s.answer().GetError())
		}
	}
}

func TestProducersAndConsumersAreServedUpToTheirLimits(t *testing.T) {
	const perConnection = 100_000
	f := start(t)
	s := f.dial()
	produce := func(topic string, id uint64) *pb.Command {
		return &pb.Command{Body: &pb.Command_Producer{Producer: &pb.Producer{Topic: topic, Producer: id, Request: id}}}
	}
	onOrders := func(id uint64) *pb.Command { return produce(orders, id) }
	spread := func(id uint64) *pb.Command { return produce(fmt.Sprint("spread-", id%100), id) }
	subscribe := func(id uint64) *pb.Command {
		return &pb.Command{Body: &pb.Command_Subscribe{Subscribe: &pb.Subscribe{Topic: orders, Subscription: billing, Type: pb.Subscribe_TYPE_SHARED, Consumer: id, Request: id}}}
	}
	refusal := func(command *pb.Command) string { return s.ask(command).GetError().GetText() }

	s.askMany(0, topics.MaxProducers, onOrders)
	require.Contains(t, refusal(onOrders(perConnection)), "the limit of 10000 producers")
	s.askMany(0, dispatchers.MaxConsumers, subscribe)
	require.Contains(t, refusal(subscribe(perConnection)), "the limit of 10000 consumers")

	s.askMany(topics.MaxProducers+dispatchers.MaxConsumers, perConnection, spread)
	require.Contains(t, refusal(spread(perConnection)), "the connection has the limit of 100000")
	require.NotNil(t, f.dial().ask(spread(0)).GetProducerSuccess())

	require.NotNil(t, s.ask(&pb.Command{Body: &pb.Command_CloseConsumer{CloseConsumer: &pb.Close{Id: new(uint64(0))}}}).GetSuccess())
	require.NotNil(t, s.ask(subscribe(perConnection)).GetSuccess())
}

func TestWatchersAreServedUpToTheirLimit(t *testing.T) {
	const perConnection = 1000
	s := start(t).dial()
	watch := func(id uint64) *pb.Command {
		return &pb.Command{Body: &pb.Command_Watch{Watch: &pb.Watch{Namespace: "public/default", Pattern: ".*", Watcher: id, Request: id}}}
	}
	s.askMany(0, perConnection, watch)
	require.Contains(t, s.ask(watch(perConnection)).GetError().GetText(), "the limit of 1000 topic watchers")
}
