package gateway_test

import (
	"encoding/binary"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/internal/wire"
	"github.com/geminga-mq/geminga/internal/wire/pb"
	"github.com/geminga-mq/geminga/test/rig"
)

func TestConnectedHasTheLowerVersionAndTheLimit(t *testing.T) {
	t.Parallel()
	n := rig.Start(t)
	for offered, agreed := range map[int32]int32{0: 0, 20: 20, 99: 21} {
		c := dial(t, n)
		c.write(hello("test", offered))
		connected := c.next().GetConnected()
		require.Equal(t, &agreed, connected.ProtocolVersion)
		require.EqualValues(t, n.Config.Broker.MaxMessageSize, connected.MaxMessageSize)
	}
}

func TestABadFrameClosesItsConnectionOnly(t *testing.T) {
	t.Parallel()
	n := rig.Start(t)
	bystander := connect(t, n).produce(&pb.Producer{})
	for name, bad := range map[string][]byte{
		"HTTP":               []byte("GET / HTTP/1.1\r\n\r\n"),
		"oversized":          binary.BigEndian.AppendUint32(nil, uint32(n.Config.Broker.MaxMessageSize)+wire.Slack+1),
		"no protobuf":        {0, 0, 0, 6, 0, 0, 0, 2, 0xff, 0xff},
		"damaged metadata":   sendOf(&pb.Send{}, wire.Seal([]byte{0, 0, 0, 1, 0xff})),
		"a second Connect":   hello("test", 21),
		"a broker's command": encode(&pb.Command{Body: &pb.Command_Success{Success: &pb.Success{}}}),
		"unknown producer":   sendOf(&pb.Send{Producer: 7}, entryOf(&pb.Metadata{}, "x")),
	} {
		before := storedEntries(n)
		c := connect(t, n).produce(&pb.Producer{Name: "reused"})
		c.write(send(0, "before"), bad, send(1, "after"))
		c.expectReceipt(0)
		require.Empty(t, c.untilClosed(), name)
		require.Equal(t, before+1, storedEntries(n), name)
		bystander.publish("unharmed")
	}
}

func TestTheFirstCommandMustBeConnect(t *testing.T) {
	t.Parallel()
	n := rig.Start(t)
	for _, first := range [][]byte{ping, flow(1), send(0, "x")} {
		c := dial(t, n)
		c.write(first, hello("test", 21))
		require.Empty(t, c.untilClosed())
	}
}

func TestAClientThatStopsWritingGetsItsReceipts(t *testing.T) {
	t.Parallel()
	c := connect(t, rig.Start(t)).produce(&pb.Producer{})
	c.write(send(0, "whole"), send(1, "cut short")[:20])
	require.NoError(t, c.tcp().CloseWrite())
	c.expectReceipt(0)
	require.Empty(t, c.untilClosed())
}

func TestASilentClientIsDropped(t *testing.T) {
	t.Parallel()
	n := rig.Start(t, func(cfg *config.Config) { cfg.Broker.KeepAlive = 10 * time.Millisecond })
	for _, said := range [][]byte{{}, hello("test", 21), slices.Concat(hello("test", 21), ping[:5])} {
		c := dial(t, n)
		_, _ = c.socket.Write(said) // A busy machine may have been too slow even for that.
		require.LessOrEqual(t, len(c.untilClosed()), 1)
	}
}

func TestAClientThatAnswersPingsStays(t *testing.T) {
	t.Parallel()
	c := connect(t, rig.Start(t, func(cfg *config.Config) { cfg.Broker.KeepAlive = 1500 * time.Millisecond }))
	// A silent one would not see the third.
	for range 3 {
		f, err := c.read()
		require.NoError(t, err)
		require.NotNil(t, f.GetPing())
		c.write(pong)
	}
	c.expectNothing()
}
