package gateway_test

import (
	"encoding/binary"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/wire"
	"github.com/geminga-mq/geminga/internal/wire/pb"
	"github.com/geminga-mq/geminga/test/rig"
)

// A client writes and reads frames one by one, and does nothing by itself: it
// does not even answer pings.
type client struct {
	t           *testing.T
	socket      net.Conn
	lastRequest uint64
}

// A frame is what the node has sent.
type frame struct {
	*pb.Command
	data []byte
}

func dial(t *testing.T, n *rig.Node) *client {
	t.Helper()
	socket, err := net.Dial("tcp", strings.TrimPrefix(n.URL, "pulsar://"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	require.NoError(t, socket.SetDeadline(time.Now().Add(rig.Patience)))
	return &client{t: t, socket: socket}
}

func (c *client) tcp() *net.TCPConn { return c.socket.(*net.TCPConn) }

func connect(t *testing.T, n *rig.Node) *client {
	t.Helper()
	return connectAs(t, n, "Pulsar-Java-v4.0.0", 21)
}

func connectAs(t *testing.T, n *rig.Node, version string, protocol int32) *client {
	t.Helper()
	c := dial(t, n)
	c.write(hello(version, protocol))
	require.NotNil(t, c.next().GetConnected())
	return c
}

// write sends frames in one system call.
func (c *client) write(frames ...[]byte) {
	c.t.Helper()
	_, err := (*net.Buffers)(&frames).WriteTo(c.socket)
	require.NoError(c.t, err)
}

func (c *client) request() uint64 {
	c.lastRequest++
	return c.lastRequest
}

func (c *client) read() (frame, error) {
	var size [4]byte
	if _, err := io.ReadFull(c.socket, size[:]); err != nil {
		return frame{}, err
	}
	rest := make([]byte, binary.BigEndian.Uint32(size[:]))
	if _, err := io.ReadFull(c.socket, rest); err != nil {
		return frame{}, err
	}
	end := 4 + binary.BigEndian.Uint32(rest)
	f := frame{Command: &pb.Command{}, data: rest[end:]}
	require.NoError(c.t, f.UnmarshalVT(rest[4:end]))
	return f, nil
}

// next returns the next frame that is no ping.
func (c *client) next() frame {
	c.t.Helper()
	for {
		f, err := c.read()
		require.NoError(c.t, err)
		if f.GetPing() == nil {
			return f
		}
	}
}

// untilClosed returns all but the pings that come before the node hangs up.
func (c *client) untilClosed() (frames []frame) {
	c.t.Helper()
	for {
		f, err := c.read()
		if err != nil {
			require.NotErrorIs(c.t, err, os.ErrDeadlineExceeded)
			return frames
		}
		if f.GetPing() == nil {
			frames = append(frames, f)
		}
	}
}

// expectNothing shows that the node has read all so far, and has had no answer to give.
func (c *client) expectNothing() {
	c.t.Helper()
	c.write(ping)
	f := c.next()
	require.NotNil(c.t, f.GetPong(), "got %v", f)
}

func (c *client) expectSuccess(request uint64) {
	c.t.Helper()
	f := c.next()
	require.Equal(c.t, request, f.GetSuccess().GetRequest(), "got %v", f)
}

func (c *client) expectError(request uint64, code pb.Code) {
	c.t.Helper()
	f := c.next()
	require.Equal(c.t, request, f.GetError().GetRequest(), "got %v", f)
	require.Equal(c.t, code, f.GetError().GetCode(), "got %v", f)
}

func (c *client) expectProducer(request uint64) *pb.ProducerSuccess {
	c.t.Helper()
	f := c.next()
	require.Equal(c.t, request, f.GetProducerSuccess().GetRequest(), "got %v", f)
	return f.GetProducerSuccess()
}

func (c *client) expectReceipt(sequence int64) *pb.MessageId {
	c.t.Helper()
	f := c.next()
	require.NotNil(c.t, f.GetReceipt(), "got %v", f)
	require.Equal(c.t, sequence, f.GetReceipt().GetSequence())
	return f.GetReceipt().Id
}

func (c *client) expectSendError(sequence int64, code pb.Code) {
	c.t.Helper()
	f := c.next()
	require.Equal(c.t, code, f.GetSendError().GetCode(), "got %v", f)
	require.Equal(c.t, sequence, f.GetSendError().GetSequence())
}

func (c *client) expectProducerClosed() {
	c.t.Helper()
	f := c.next()
	require.NotNil(c.t, f.GetCloseProducer(), "got %v", f)
}

func (c *client) expectMessage(payload string) *pb.Message {
	c.t.Helper()
	f := c.next()
	require.NotNil(c.t, f.GetMessage(), "got %v", f)
	got, err := wire.Open(f.data, &pb.Metadata{})
	require.NoError(c.t, err)
	require.Equal(c.t, payload, string(got))
	return f.GetMessage()
}

func (c *client) expectAckResponse(request uint64) *pb.AckResponse {
	c.t.Helper()
	f := c.next()
	require.Equal(c.t, request, f.GetAckResponse().GetRequest(), "got %v", f)
	return f.GetAckResponse()
}
