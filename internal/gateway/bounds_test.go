package gateway_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/internal/wire/pb"
	"github.com/geminga-mq/geminga/test/rig"
)

const mebibyte = 1 << 20

// stallOn subscribes a client with permits for everything and a small buffer.
func stallOn(t *testing.T, n *rig.Node) *client {
	c := connect(t, n).subscribe(&pb.Subscribe{})
	require.NoError(t, c.tcp().SetReadBuffer(256<<10))
	c.write(flow(1000))
	return c
}

func TestAConsumerThatStopsReadingHoldsLittleAndStallsNoOne(t *testing.T) {
	t.Parallel()
	// What it is sent is in its window of 4 MiB, or in the kernel's buffers.
	const sent, mostHeld = 24, 16
	payload := strings.Repeat("x", mebibyte)
	n := rig.Start(t)
	stalled, healthy := stallOn(t, n), connect(t, n).subscribe(&pb.Subscribe{Subscription: "healthy"})
	healthy.write(flow(1000))
	producer := connect(t, n).produce(&pb.Producer{})
	for range sent {
		producer.publish(payload)
		healthy.expectMessage(payload)
	}
	require.LessOrEqual(t, stats(n).Subscriptions[subscription].MsgOutCounter, mostHeld)
	for range sent {
		stalled.expectMessage(payload)
	}
}

// Or else each new consumer of a client that reads nothing would add a window.
func TestAClosedConsumersDeliveriesAreNotKept(t *testing.T) {
	t.Parallel()
	const rounds, perRound, mostHeld = 12, 3, 16
	n := rig.Start(t)
	connect(t, n).produce(&pb.Producer{}).publish(slices.Repeat([]string{strings.Repeat("x", mebibyte)}, perRound)...)
	c := stallOn(t, n)
	for round := 1; round <= rounds; round++ {
		await(t, func() bool { return stats(n).Subscriptions[subscription].MsgOutCounter >= round*perRound })
		c.askCloseConsumer()
		if round < rounds {
			c.askSubscribe(&pb.Subscribe{})
			c.write(flow(1000))
		}
	}
	held := 0
	for f := c.next(); f.GetSuccess().GetRequest() != c.lastRequest; f = c.next() {
		if f.GetMessage() != nil {
			held++
		}
	}
	require.LessOrEqual(t, held, mostHeld)
}

// The node has 9 MiB of credit, so that its largest send cannot pass once one
// of the others has kept its share.
func TestAllCreditComesBack(t *testing.T) {
	t.Parallel()
	n, disk := startOnDisk(t, func(cfg *config.Config) { cfg.Node.Memory, cfg.Broker.MaxMessageSize = 64*mebibyte, 8*mebibyte })
	large := strings.Repeat("x", 5*mebibyte/4)
	producer := func() *client { return connect(t, n).produce(&pb.Producer{}) }

	c := producer()
	c.write(send(0, large), damage(send(1, large)))
	c.expectReceipt(0)
	c.expectSendError(1, pb.Code_CODE_CHECKSUM)
	c.write(damage(send(1, large)))
	c.expectSendError(1, pb.Code_CODE_CHECKSUM)
	c.write(sendOf(&pb.Send{TxnLow: new(uint64(1))}, entryOf(&pb.Metadata{}, large)), send(2, large))
	c.expectSendError(0, pb.Code_CODE_NOT_ALLOWED)
	c.expectProducerClosed()

	c = producer().subscribe(&pb.Subscribe{})
	id := c.publish("x")[0]
	// Small frames cost more than their size.
	c.write(slices.Repeat(slices.Concat(ack(&pb.Ack{}, id), flow(0)), 5000), ack(&pb.Ack{Request: new(uint64(9))}, id))
	c.expectAckResponse(9)

	c = producer()
	resume := disk.hold(func() { c.write(send(0, large)) })
	c.write(send(1, large)[:mebibyte])
	require.NoError(t, c.tcp().SetLinger(0))
	require.NoError(t, c.socket.Close())
	resume()

	c = dial(t, n)
	c.write(send(0, large)[:1000]) // The node hangs up once it has seen the size.
	require.Empty(t, c.untilClosed())

	producer().publish(strings.Repeat("x", 8*mebibyte))
}
