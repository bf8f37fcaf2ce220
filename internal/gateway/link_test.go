package gateway_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/wire/pb"
	"github.com/geminga-mq/geminga/test/rig"
)

func TestARepeatedRequestSucceedsAgain(t *testing.T) {
	t.Parallel()
	n := rig.Start(t)
	c := connect(t, n).subscribe(&pb.Subscribe{}).subscribe(&pb.Subscribe{})
	first := c.expectProducer(c.askProducer(&pb.Producer{}))
	require.Equal(t, first.GetName(), c.expectProducer(c.askProducer(&pb.Producer{})).GetName())
	c.expectError(c.askProducer(&pb.Producer{Topic: "another"}), pb.Code_CODE_NOT_ALLOWED)
	c.expectError(c.askSubscribe(&pb.Subscribe{Topic: "another"}), pb.Code_CODE_NOT_ALLOWED)
	require.Len(t, stats(n).Publishers, 1)
	require.Len(t, stats(n).Subscriptions[subscription].Consumers, 1)
}

func TestAGoClientThatSubscribesAgainGetsWhatItHasDropped(t *testing.T) {
	t.Parallel()
	n := rig.Start(t)
	connect(t, n).produce(&pb.Producer{}).publish("a", "b")
	c := connectAs(t, n, "Pulsar Go v0.20.0", 20)
	for range 3 {
		c.subscribe(&pb.Subscribe{Earliest: true}).write(flow(10))
		c.expectMessage("a")
		c.expectMessage("b")
	}
	require.Len(t, stats(n).Subscriptions[subscription].Consumers, 1)
}

func TestAProducerThatReconnectsReplacesItself(t *testing.T) {
	t.Parallel()
	n := rig.Start(t)
	c := connect(t, n).produce(&pb.Producer{Name: "p"})
	c.expectError(c.askProducer(&pb.Producer{Name: "p", Producer: 1}), pb.Code_CODE_PRODUCER_BUSY)
	c.produce(&pb.Producer{Name: "p", Reconnects: 1}).publish("x")
	require.Len(t, stats(n).Publishers, 1)
}

func TestAPendingRequestIsNotRepeatedButCanBeCancelled(t *testing.T) {
	t.Parallel()
	n, disk := startOnDisk(t)
	c := connect(t, n)
	var producer, consumer uint64
	resume := disk.hold(func() {
		producer, consumer = c.askProducer(&pb.Producer{Name: "p"}), c.askSubscribe(&pb.Subscribe{})
	})
	c.expectError(c.askProducer(&pb.Producer{Name: "p"}), pb.Code_CODE_SERVICE_NOT_READY)
	c.expectError(c.askSubscribe(&pb.Subscribe{}), pb.Code_CODE_SERVICE_NOT_READY)

	cancel := c.askCloseProducer()
	c.expectError(producer, pb.Code_CODE_SERVICE_NOT_READY)
	c.expectSuccess(cancel)
	cancel = c.askCloseConsumer()
	c.expectError(consumer, pb.Code_CODE_SERVICE_NOT_READY)
	c.expectSuccess(cancel)

	resume()
	connect(t, n).produce(&pb.Producer{Name: "p"}).subscribe(&pb.Subscribe{})
	c.expectNothing()
}

// A client that has timed out cancels and asks again, without waiting.
func TestACancelledConsumerIsNotInItsSuccessorsWay(t *testing.T) {
	t.Parallel()
	n, disk := startOnDisk(t)
	c := connect(t, n).produce(&pb.Producer{})
	c.publish("x")
	resume := disk.hold(func() { c.askSubscribe(&pb.Subscribe{}) })
	c.askCloseConsumer()
	second := c.askSubscribe(&pb.Subscribe{})
	c.expectNothing()
	resume()
	for f := c.next(); f.GetSuccess().GetRequest() != second; f = c.next() {
		require.NotEqual(t, second, f.GetError().GetRequest(), "got %v", f)
	}
	c.write(flow(1))
	c.expectMessage("x")
}

// The Go client would give up for good on ConsumerBusy.
func TestAReplacedConsumerDoesNotCountAgainstItsSuccessor(t *testing.T) {
	t.Parallel()
	n, disk := startOnDisk(t)
	ids := connect(t, n).produce(&pb.Producer{}).publish("a", "b")
	n.Do(http.MethodPost, topicPath+"/maxConsumers", 1)
	c := connectAs(t, n, "Pulsar Go v0.20.0", 20).subscribe(&pb.Subscribe{})
	resume := disk.hold(func() { c.write(ack(&pb.Ack{}, ids[0])) })
	again := c.askSubscribe(&pb.Subscribe{})
	c.expectNothing()
	resume()
	c.expectSuccess(again)
	c.write(flow(1))
	c.expectMessage("b")
	c.expectError(c.askSubscribe(&pb.Subscribe{Consumer: 1, Subscription: "another"}), pb.Code_CODE_CONSUMER_BUSY)
}

func TestCloseFollowsTheReceiptsAndLaterSendsAreDropped(t *testing.T) {
	t.Parallel()
	n, disk := startOnDisk(t)
	c := connect(t, n).produce(&pb.Producer{})
	resume := disk.hold(func() { c.write(send(0, "x")) })
	closed := c.askCloseProducer()
	c.expectNothing()
	resume()
	c.expectReceipt(0)
	c.expectSuccess(closed)
	c.write(send(1, "late"))
	c.expectSuccess(c.askCloseProducer())
	require.Equal(t, 1, storedEntries(n))
}

func TestAWaitingProducerIsAnsweredTwice(t *testing.T) {
	t.Parallel()
	n := rig.Start(t)
	holder, waiter := connect(t, n).produce(&pb.Producer{Access: pb.Producer_ACCESS_EXCLUSIVE}), connect(t, n)
	request := waiter.askProducer(&pb.Producer{Access: pb.Producer_ACCESS_WAIT})
	require.False(t, waiter.expectProducer(request).GetReady())
	require.NoError(t, holder.socket.Close())
	granted := waiter.expectProducer(request)
	require.True(t, granted.GetReady())
	require.EqualValues(t, 1, granted.GetTopicEpoch())
}

func TestAnUnloadTellsClientsToComeBack(t *testing.T) {
	t.Parallel()
	n := rig.Start(t)
	producer, consumer := connect(t, n).produce(&pb.Producer{}), connect(t, n).subscribe(&pb.Subscribe{})
	n.Do(http.MethodPut, topicPath+"/unload", nil)
	producer.expectProducerClosed()
	require.EqualValues(t, -1, int64(consumer.next().GetCloseConsumer().GetRequest()))
	producer.produce(&pb.Producer{Reconnects: 1}).publish("x")
	consumer.subscribe(&pb.Subscribe{}).write(flow(1))
	consumer.expectMessage("x")
}

func TestADeadHolderIsEvicted(t *testing.T) {
	t.Parallel()
	n := rig.Start(t)
	deadConsumer, deadProducer := connect(t, n).subscribe(&pb.Subscribe{}), connect(t, n).produce(&pb.Producer{Name: "p"})
	consumer, producer := connect(t, n), connect(t, n)
	request := consumer.askSubscribe(&pb.Subscribe{})
	producer.produce(&pb.Producer{Name: "p"})
	consumer.expectSuccess(request)
	require.Empty(t, deadConsumer.untilClosed())
	require.Empty(t, deadProducer.untilClosed())
}

func TestALiveHolderKeepsItsPlace(t *testing.T) {
	t.Parallel()
	n := rig.Start(t)
	holder, rival := connect(t, n).subscribe(&pb.Subscribe{}), connect(t, n)
	holder.expectError(holder.askSubscribe(&pb.Subscribe{Consumer: 1}), pb.Code_CODE_CONSUMER_BUSY)
	request := rival.askSubscribe(&pb.Subscribe{})
	f, err := holder.read()
	require.NoError(t, err)
	require.NotNil(t, f.GetPing())
	holder.write(pong)
	rival.expectError(request, pb.Code_CODE_CONSUMER_BUSY)
	holder.expectNothing()
}
