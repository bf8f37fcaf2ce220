package e2e

import (
	"encoding/binary"
	"io"
	"net"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/wire"
	"github.com/geminga-mq/geminga/internal/wire/pb"
	"github.com/geminga-mq/geminga/test/rig"
)

// A socket is a client for what the Go client cannot do or does not show:
// holding permits back, acking a single chunk, being told its role.
type socket struct {
	fixture
	conn net.Conn
	// What has been read so far.
	ids     []*pb.MessageId
	numbers []int
	roles   []bool
}

func (f fixture) dial() *socket {
	f.t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(f.URL, "pulsar://"))
	require.NoError(f.t, err)
	f.t.Cleanup(func() { _ = conn.Close() })
	require.NoError(f.t, conn.SetDeadline(time.Now().Add(rig.Patience)))
	s := &socket{fixture: f, conn: conn}
	require.NotNil(f.t, s.ask(&pb.Command{Body: &pb.Command_Connect{Connect: &pb.Connect{ProtocolVersion: 20}}}).GetConnected())
	return s
}

// socket subscribes to orders as billing, and grants no permits.
func (f fixture) socket(name string, kind pb.Subscribe_Type) *socket {
	f.t.Helper()
	s := f.dial()
	subscribe := &pb.Subscribe{Topic: orders, Subscription: billing, Name: name, Type: kind, Earliest: true}
	require.NotNil(f.t, s.ask(&pb.Command{Body: &pb.Command_Subscribe{Subscribe: subscribe}}).GetSuccess())
	return s
}

func (s *socket) write(command *pb.Command) {
	_, err := s.conn.Write(wire.AppendCommand(nil, command))
	require.NoError(s.t, err)
}

// read returns nil for a frame that answers nothing.
func (s *socket) read() *pb.Command {
	var sizes struct{ Frame, Command uint32 }
	require.NoError(s.t, binary.Read(s.conn, binary.BigEndian, &sizes))
	frame, command := make([]byte, sizes.Frame-4), &pb.Command{}
	_, err := io.ReadFull(s.conn, frame)
	require.NoError(s.t, err)
	require.NoError(s.t, command.UnmarshalVT(frame[:sizes.Command]))
	switch body := command.Body.(type) {
	case *pb.Command_Message:
		payload, err := wire.Open(frame[sizes.Command:], &pb.Metadata{})
		require.NoError(s.t, err)
		s.ids, s.numbers = append(s.ids, body.Message.Id), append(s.numbers, number(payload))
	case *pb.Command_ActiveChange:
		s.roles = append(s.roles, body.ActiveChange.GetActive())
	case *pb.Command_Ping:
		s.write(&pb.Command{Body: &pb.Command_Pong{Pong: &pb.Empty{}}})
	default:
		return command
	}
	return nil
}

func (s *socket) ask(command *pb.Command) *pb.Command {
	s.write(command)
	return s.answer()
}

func (s *socket) answer() (answer *pb.Command) {
	for answer == nil {
		answer = s.read()
	}
	return answer
}

func (s *socket) grant(permits uint32) {
	s.write(&pb.Command{Body: &pb.Command_Flow{Flow: &pb.Flow{Permits: permits}}})
}

// await reads until count entries have come in all.
func (s *socket) await(count int) {
	for len(s.ids) < count {
		require.Nil(s.t, s.read())
	}
}

// catchUp reads all that the dispatcher has sent so far.
func (s *socket) catchUp() {
	answer := s.ask(&pb.Command{Body: &pb.Command_ConsumerStats{ConsumerStats: &pb.ConsumerStats{}}})
	require.NotEmpty(s.t, answer.GetConsumerStatsResponse().GetName())
}

// confirm acks the entries that came at the given places.
func (s *socket) confirm(places ...int) {
	ack := &pb.Ack{Request: new(uint64(1))}
	for _, i := range places {
		ack.Ids = append(ack.Ids, &pb.Target{Ledger: s.ids[i].GetLedger(), Entry: s.ids[i].GetEntry()})
	}
	receipt := s.ask(&pb.Command{Body: &pb.Command_Ack{Ack: ack}}).GetAckResponse()
	require.NotNil(s.t, receipt)
	require.Nil(s.t, receipt.Code, receipt.Text)
}

// hangUp returns once the node has noticed.
func (s *socket) hangUp() {
	before := len(s.billing().Consumers)
	require.NoError(s.t, s.conn.Close())
	s.until("the consumer is gone", func() bool { return len(s.billing().Consumers) < before })
}
