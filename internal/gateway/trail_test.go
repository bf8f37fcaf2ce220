package gateway_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/wire/pb"
	"github.com/geminga-mq/geminga/test/rig"
)

// cutOff returns a Go client whose producer has stored send 0, was closed with
// the given sends on their way, and has attached again.
func cutOff(t *testing.T, crossing ...[]byte) (*rig.Node, *client) {
	t.Helper()
	n := rig.Start(t, deduplicate)
	c := connectAs(t, n, "Pulsar Go v0.20.0", 20).produce(&pb.Producer{Name: "p"})
	c.publish("a")
	n.Do(http.MethodPut, topicPath+"/unload", nil)
	c.expectProducerClosed()
	c.write(crossing...)
	return n, c.produce(&pb.Producer{Name: "p", Reconnects: 1})
}

func TestNoSendOfAnEndedSessionIsStoredAheadOfADroppedOne(t *testing.T) {
	t.Parallel()
	n, c := cutOff(t, send(1, "b"))
	c.write(send(2, "c"))
	c.expectProducerClosed()

	// What it has begun to repeat is overtaken too.
	c.write(send(1, "b"))
	c.produce(&pb.Producer{Name: "p", Reconnects: 2}).write(send(2, "c"))
	require.Empty(t, c.untilClosed())

	c = connect(t, n).produce(&pb.Producer{Name: "p", Reconnects: 3})
	c.write(send(1, "b"), send(2, "c"))
	c.expectReceipt(1)
	c.expectReceipt(2)
	require.Equal(t, 3, storedEntries(n))
}

func TestNoChunkOfAnEndedSessionIsStoredAheadOfADroppedOne(t *testing.T) {
	t.Parallel()
	chunk := func(index int32) []byte {
		return sendOf(&pb.Send{Sequence: 1}, entryOf(&pb.Metadata{ChunkedMessage: []byte("m"), ChunkIndex: index, ChunkCount: 2}, "part"))
	}
	n, c := cutOff(t, chunk(0))
	c.write(chunk(1))
	c.expectProducerClosed()
	c.produce(&pb.Producer{Name: "p", Reconnects: 2}).write(chunk(0), chunk(1))
	c.expectReceipt(1)
	c.expectReceipt(1)
	require.Equal(t, 3, storedEntries(n))
}

func TestAProducerThatSkipsNothingGoesOnAtOnce(t *testing.T) {
	t.Parallel()
	for _, crossing := range [][][]byte{nil, {send(1, "b")}, {send(1, "b"), send(2, "c")}} {
		_, c := cutOff(t, crossing...)
		c.write(send(1, "b"), send(2, "c"))
		c.expectReceipt(1)
		c.expectReceipt(2)
	}
}

func TestAProducerThatHasGivenUpOnADroppedSendKeepsItsConnection(t *testing.T) {
	t.Parallel()
	_, c := cutOff(t, send(1, "timed out"))
	c.write(send(2, "c"))
	c.expectProducerClosed()
	c.produce(&pb.Producer{Name: "p", Reconnects: 2}).write(send(2, "c"), send(3, "d"))
	c.expectReceipt(2)
	c.expectReceipt(3)
}

func TestAGoConsumersPermitsCountOnlyOnceItHasSubscribed(t *testing.T) {
	t.Parallel()
	n, disk := startOnDisk(t)
	connect(t, n).subscribe(&pb.Subscribe{Subscription: "keeper"})
	ids := connect(t, n).produce(&pb.Producer{}).publish("a", "b")
	c := connectAs(t, n, "Pulsar Go v0.20.0", 20)
	var request uint64
	resume := disk.hold(func() { request = c.askSubscribe(&pb.Subscribe{}) })
	c.write(flow(5))
	c.expectNothing()
	resume()
	c.expectSuccess(request)

	c.write(flow(1))
	require.NotNil(t, c.next().GetMessage())
	c.write(ack(&pb.Ack{Request: new(uint64(9))}, ids[0]))
	c.expectAckResponse(9)
}
