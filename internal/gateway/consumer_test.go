package gateway_test

import (
	"math"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/wire/pb"
	"github.com/geminga-mq/geminga/test/rig"
)

func TestMessagesCarryTheConsumersEpoch(t *testing.T) {
	t.Parallel()
	n := rig.Start(t)
	connect(t, n).produce(&pb.Producer{}).publish("x")
	c := connect(t, n).subscribe(&pb.Subscribe{Epoch: new(uint64(0))})
	c.write(flow(10))
	require.Equal(t, new(uint64(0)), c.expectMessage("x").Epoch)
	c.write(encode(&pb.Command{Body: &pb.Command_Redeliver{Redeliver: &pb.Redeliver{Epoch: new(uint64(1))}}}))
	require.Equal(t, new(uint64(1)), c.expectMessage("x").Epoch)

	c = connect(t, n).subscribe(&pb.Subscribe{Subscription: "without"})
	c.write(flow(1))
	require.Nil(t, c.expectMessage("x").Epoch)
}

func TestAnAckReceiptWaitsForTheDisk(t *testing.T) {
	t.Parallel()
	n, disk := startOnDisk(t)
	c := connect(t, n).produce(&pb.Producer{}).subscribe(&pb.Subscribe{})
	ids := c.publish("x")
	resume := disk.hold(func() { c.write(ack(&pb.Ack{Request: new(uint64(7))}, ids...)) })
	c.expectNothing()
	resume()
	require.Empty(t, c.expectAckResponse(7).Text)
}

func TestEachAckReceiptHasItsOwnOutcome(t *testing.T) {
	t.Parallel()
	n := rig.Start(t)
	c := connect(t, n).produce(&pb.Producer{}).subscribe(&pb.Subscribe{})
	ids := c.publish("a", "b", "c")
	unwritten := &pb.MessageId{Ledger: ids[0].Ledger, Entry: new(int64(99))}
	c.write(
		ack(&pb.Ack{}, unwritten), ack(&pb.Ack{Request: new(uint64(1))}, ids[0]),
		ack(&pb.Ack{Request: new(uint64(2))}, ids[0], unwritten), ack(&pb.Ack{Request: new(uint64(3))}, ids[1]),
	)
	require.Nil(t, c.expectAckResponse(1).Code)
	require.Contains(t, c.expectAckResponse(2).Text, "the topic ends before")
	require.Nil(t, c.expectAckResponse(3).Code)

	c.write(ack(&pb.Ack{Request: new(uint64(4)), Cumulative: true}, ids...), ack(&pb.Ack{Request: new(uint64(5)), Consumer: 9}, ids...))
	require.Equal(t, pb.Code_CODE_NOT_ALLOWED, c.expectAckResponse(4).GetCode())
	require.NotEmpty(t, c.expectAckResponse(5).Text)
	require.Equal(t, 1, stats(n).Subscriptions[subscription].MsgBacklog)
}

func TestCommandsForAnUnknownConsumer(t *testing.T) {
	t.Parallel()
	c := connect(t, rig.Start(t))
	c.write(
		flow(1), ack(&pb.Ack{}, &pb.MessageId{}), encode(&pb.Command{Body: &pb.Command_Redeliver{Redeliver: &pb.Redeliver{}}}),
		encode(&pb.Command{Body: &pb.Command_Seek{Seek: &pb.Seek{Request: 11}}}),
		encode(&pb.Command{Body: &pb.Command_Unsubscribe{Unsubscribe: &pb.Unsubscribe{Request: 12}}}),
		encode(&pb.Command{Body: &pb.Command_LastId{LastId: &pb.LastId{Request: 13}}}),
		encode(&pb.Command{Body: &pb.Command_ConsumerStats{ConsumerStats: &pb.ConsumerStats{}}}),
	)
	for _, request := range []uint64{11, 12, 13} {
		c.expectError(request, pb.Code_CODE_METADATA)
	}
	require.Equal(t, pb.Code_CODE_METADATA, c.next().GetConsumerStatsResponse().GetCode())
	c.expectSuccess(c.askCloseConsumer())
}

func TestASeekClosesTheConsumerBeforeItSucceeds(t *testing.T) {
	t.Parallel()
	c := connect(t, rig.Start(t)).produce(&pb.Producer{}).subscribe(&pb.Subscribe{})
	ids := c.publish("a", "b")
	c.write(encode(&pb.Command{Body: &pb.Command_Seek{Seek: &pb.Seek{Request: 77, Id: target(ids[1])}}}))
	require.NotNil(t, c.next().GetCloseConsumer())
	c.expectSuccess(77)
	c.subscribe(&pb.Subscribe{}).write(flow(1))
	c.expectMessage("b")
}

func TestFailoverConsumersHearWhoIsActive(t *testing.T) {
	t.Parallel()
	n := rig.Start(t)
	first := connect(t, n).subscribe(&pb.Subscribe{Type: pb.Subscribe_TYPE_FAILOVER, Name: "a"})
	require.Equal(t, new(true), first.next().GetActiveChange().Active)
	second := connect(t, n).subscribe(&pb.Subscribe{Type: pb.Subscribe_TYPE_FAILOVER, Name: "b"})
	require.Equal(t, new(false), second.next().GetActiveChange().Active)
	tooOld := connectAs(t, n, "old", 11).subscribe(&pb.Subscribe{Type: pb.Subscribe_TYPE_FAILOVER, Name: "c"})

	first.expectSuccess(first.askCloseConsumer())
	require.Equal(t, new(true), second.next().GetActiveChange().Active)
	tooOld.expectSuccess(tooOld.askCloseConsumer())
}

func TestTheEndOfATopicIsToldToClientsThatCanBearIt(t *testing.T) {
	t.Parallel()
	n := rig.Start(t)
	ids := connect(t, n).produce(&pb.Producer{}).publish("last")
	n.Do(http.MethodPost, topicPath+"/terminate", nil)
	for version, told := range map[string]bool{"Pulsar-Java-v4.0.0": true, "Pulsar Go v0.20.0": false, "Pulsar-CPP-v4.0.1": false} {
		c := connectAs(t, n, version, 20).subscribe(&pb.Subscribe{Subscription: version})
		c.write(flow(1))
		c.expectMessage("last")
		c.write(ack(&pb.Ack{Request: new(uint64(9))}, ids...))
		c.expectAckResponse(9)
		if told {
			require.NotNil(t, c.next().GetEndOfTopic(), version)
		}
		c.expectSuccess(c.askCloseConsumer())
		c.expectError(c.askProducer(&pb.Producer{}), pb.Code_CODE_TOPIC_TERMINATED)
	}
}

func TestConsumerStats(t *testing.T) {
	t.Parallel()
	c := connect(t, rig.Start(t)).produce(&pb.Producer{}).subscribe(&pb.Subscribe{Type: pb.Subscribe_TYPE_SHARED, Name: "worker"})
	c.publish("a", "b")
	c.write(flow(5))
	c.expectMessage("a")
	c.expectMessage("b")
	c.write(encode(&pb.Command{Body: &pb.Command_ConsumerStats{ConsumerStats: &pb.ConsumerStats{Request: 9}}}))
	s := c.next().GetConsumerStatsResponse()
	require.Equal(t, []string{"worker", "Shared", c.socket.LocalAddr().String()}, []string{s.GetName(), s.GetType(), s.GetAddress()})
	require.Equal(t, []uint64{9, 3, 2, 2}, []uint64{s.GetRequest(), s.GetPermits(), s.GetUnacked(), s.GetBacklog()})
}

// A Java reader with an inclusive start goes back to the last message when it is asked
// for one at the latest id. It admits to that message only if the mark is not past it.
func TestTheMarkAfterASeekToTheEnd(t *testing.T) {
	t.Parallel()
	n := rig.Start(t)
	last := connect(t, n).produce(&pb.Producer{}).publish("a", "b")[1]
	latest := &pb.Target{Ledger: math.MaxInt64, Entry: math.MaxInt64}
	for version, past := range map[string]int64{"Pulsar-Java-v4.0.0": 0, "Pulsar Go v0.20.0": 1, "Pulsar-CPP-v4.0.1": 1} {
		c := connectAs(t, n, version, 20).subscribe(&pb.Subscribe{Subscription: version, Durable: new(false)})
		c.write(encode(&pb.Command{Body: &pb.Command_Seek{Seek: &pb.Seek{Request: 77, Id: latest}}}))
		require.NotNil(t, c.next().GetCloseConsumer())
		c.expectSuccess(77)
		c.subscribe(&pb.Subscribe{Subscription: version, Durable: new(false), Start: latest})
		c.write(encode(&pb.Command{Body: &pb.Command_LastId{LastId: &pb.LastId{}}}))
		answer := c.next().GetLastIdResponse()
		require.Equal(t, target(last), target(answer.GetLast()), version)
		require.Equal(t, &pb.Target{Ledger: last.GetLedger(), Entry: last.GetEntry() + past}, target(answer.GetMarkDelete()), version)
	}
}

func TestAGoConsumerHearsThatItIsActiveOnceItListens(t *testing.T) {
	t.Parallel()
	n := rig.Start(t)
	for _, flows := range []bool{true, false} {
		c := connectAs(t, n, "Pulsar Go v0.14.0", 20).subscribe(&pb.Subscribe{Type: pb.Subscribe_TYPE_FAILOVER})
		if flows {
			c.write(flow(1))
		}
		require.Equal(t, new(true), c.next().GetActiveChange().Active)
		c.expectSuccess(c.askCloseConsumer())
	}
}

func TestASubscribeThatCanNeverSucceedGetsAFinalCode(t *testing.T) {
	t.Parallel()
	c := connect(t, rig.Start(t))
	c.expectError(c.askSubscribe(&pb.Subscribe{Subscription: ".."}), pb.Code_CODE_NOT_ALLOWED)
	c.expectError(c.askProducer(&pb.Producer{InitialSubscription: ".."}), pb.Code_CODE_NOT_ALLOWED)
	c.expectError(c.askSubscribe(&pb.Subscribe{Topic: "non-persistent://public/default/live", ReadCompacted: true}), pb.Code_CODE_NOT_ALLOWED)
}

func TestAGoReaderMaySeekAgainBeforeItHasReconnected(t *testing.T) {
	t.Parallel()
	n := rig.Start(t)
	ids := connect(t, n).produce(&pb.Producer{}).publish("a", "b", "c")
	c := connectAs(t, n, "Pulsar-Go-v0.20.0", 20).subscribe(&pb.Subscribe{Durable: new(false)})
	c.write(encode(&pb.Command{Body: &pb.Command_Seek{Seek: &pb.Seek{Request: 77, Id: target(ids[2])}}}))
	require.NotNil(t, c.next().GetCloseConsumer())
	c.expectSuccess(77)
	c.write(encode(&pb.Command{Body: &pb.Command_Seek{Seek: &pb.Seek{Request: 78, Id: target(ids[1])}}}))
	c.expectSuccess(78)
	c.subscribe(&pb.Subscribe{Durable: new(false)})
	c.write(encode(&pb.Command{Body: &pb.Command_LastId{LastId: &pb.LastId{}}}))
	require.Equal(t, target(ids[0]), target(c.next().GetLastIdResponse().GetMarkDelete()))
}
