package gateway_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/internal/wire"
	"github.com/geminga-mq/geminga/internal/wire/pb"
	"github.com/geminga-mq/geminga/test/rig"
)

func TestABadChecksumIsRefusedInOrder(t *testing.T) {
	t.Parallel()
	n := rig.Start(t)
	c := connect(t, n).produce(&pb.Producer{})
	c.write(damage(send(0, "a")), send(1, "b"), damage(send(2, "c")), damage(send(3, "d")), send(4, "e"))
	c.expectSendError(0, pb.Code_CODE_CHECKSUM)
	c.expectReceipt(1)
	c.expectSendError(2, pb.Code_CODE_CHECKSUM)
	c.expectSendError(3, pb.Code_CODE_CHECKSUM)
	c.expectReceipt(4)
	require.Equal(t, 2, storedEntries(n))
}

func TestADamagedSendMayBeRepeatedAtOnce(t *testing.T) {
	t.Parallel()
	n := rig.Start(t, deduplicate)
	c := connect(t, n).produce(&pb.Producer{})
	c.write(damage(send(0, "a")), send(0, "a"), send(1, "b"), send(1, "b"))
	c.expectSendError(0, pb.Code_CODE_CHECKSUM)
	c.expectReceipt(0)
	c.expectReceipt(1)
	require.EqualValues(t, -1, c.expectReceipt(1).GetEntry(), "a true duplicate")
	require.Equal(t, 2, storedEntries(n))
}

func TestNoLaterSendMakesARepeatADuplicate(t *testing.T) {
	t.Parallel()
	for name, after := range map[string][][]byte{
		"the next":                  {send(2, "c")},
		"an earlier, then the next": {send(0, "a"), send(2, "c")},
		"an earlier one, damaged":   {damage(send(0, "a")), send(0, "a"), send(2, "c")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := connect(t, rig.Start(t, deduplicate)).produce(&pb.Producer{Name: "p"})
			c.write(append([][]byte{send(0, "a"), damage(send(1, "b"))}, after...)...)
			c.expectReceipt(0)
			c.expectSendError(1, pb.Code_CODE_CHECKSUM)
			c.expectProducerClosed()

			require.Zero(t, c.expectProducer(c.askProducer(&pb.Producer{Name: "p", Reconnects: 1})).GetLastSequence())
			c.write(send(1, "b"))
			require.EqualValues(t, 1, c.expectReceipt(1).GetEntry())
		})
	}
}

func TestNoChunkIsStoredAheadOfADamagedOne(t *testing.T) {
	t.Parallel()
	chunk := func(index int32) []byte {
		return sendOf(&pb.Send{}, entryOf(&pb.Metadata{ChunkedMessage: []byte("m"), ChunkIndex: index, ChunkCount: 3}, "part"))
	}
	for _, deduplication := range []bool{false, true} {
		c := connect(t, rig.Start(t, func(cfg *config.Config) { cfg.Broker.Deduplication = deduplication })).produce(&pb.Producer{Name: "p"})
		c.write(chunk(0), damage(chunk(1)), chunk(2))
		c.expectReceipt(0)
		c.expectSendError(0, pb.Code_CODE_CHECKSUM)
		c.expectProducerClosed()

		c.produce(&pb.Producer{Name: "p", Reconnects: 1}).write(chunk(1), chunk(2))
		require.EqualValues(t, 1, c.expectReceipt(0).GetEntry())
		require.EqualValues(t, 2, c.expectReceipt(0).GetEntry())
	}
}

func TestConsumersGetAChecksumThatTheProducerLeftOut(t *testing.T) {
	t.Parallel()
	c := connect(t, rig.Start(t)).produce(&pb.Producer{}).subscribe(&pb.Subscribe{})
	sealed := entryOf(&pb.Metadata{}, "payload")
	c.write(sendOf(&pb.Send{}, sealed[6:]))
	c.expectReceipt(0)
	c.write(flow(1))
	require.Equal(t, sealed, c.next().data)
}

// Consumers hang up on a frame over the limit, and would never get past it.
func TestASendThatCouldNotBeDeliveredIsRefused(t *testing.T) {
	t.Parallel()
	const limit = 1 << 10
	n := rig.Start(t, func(cfg *config.Config) { cfg.Broker.MaxMessageSize = limit })
	c := connect(t, n).produce(&pb.Producer{})
	c.publish(strings.Repeat("x", limit+wire.Slack/2))
	c.write(send(1, strings.Repeat("x", limit+wire.Slack-len(send(1, ""))+4)))
	c.expectSendError(1, pb.Code_CODE_NOT_ALLOWED)
	c.expectProducerClosed()
	require.Equal(t, 1, storedEntries(n))
}
