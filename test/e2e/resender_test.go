package e2e

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"strings"
	"time"

	"github.com/geminga-mq/geminga/internal/wire"
	"github.com/geminga-mq/geminga/internal/wire/pb"
	"github.com/geminga-mq/geminga/test/rig"
)

// A resender is a producer that reconnects and repeats a send until it is
// confirmed. The Go client does the same, but with a data race of its own.
type resender struct {
	url, topic string
	conn       net.Conn
}

func (r *resender) send(n int) (err error) {
	for deadline := time.Now().Add(rig.Patience); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if err = r.attempt(n); err == nil {
			break
		}
		r.close()
	}
	return err
}

func (r *resender) close() {
	if r.conn != nil {
		_ = r.conn.Close()
		r.conn = nil
	}
}

func (r *resender) attempt(n int) (err error) {
	if r.conn == nil {
		if r.conn, err = net.Dial("tcp", strings.TrimPrefix(r.url, "pulsar://")); err != nil {
			return err
		}
		if err := errors.Join(
			r.call(&pb.Command{Body: &pb.Command_Connect{Connect: &pb.Connect{ProtocolVersion: 20}}}, nil),
			r.call(&pb.Command{Body: &pb.Command_Producer{Producer: &pb.Producer{Topic: r.topic, Name: "till"}}}, nil),
		); err != nil {
			return err
		}
	}
	metadata, err := (&pb.Metadata{ProducerName: []byte("till"), Sequence: int64(n + 1), PublishTime: 1}).MarshalVT()
	if err != nil {
		return err
	}
	body := append(binary.BigEndian.AppendUint32(nil, uint32(len(metadata))), metadata...)
	return r.call(&pb.Command{Body: &pb.Command_Send{Send: &pb.Send{Sequence: int64(n + 1)}}}, wire.Seal(append(body, message(n).Payload...)))
}

func (r *resender) call(command *pb.Command, data []byte) error {
	frame := append(wire.AppendCommand(nil, command), data...)
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-4))
	var sizes struct{ Frame, Command uint32 }
	_, err := r.conn.Write(frame)
	if err := errors.Join(err, r.conn.SetDeadline(time.Now().Add(rig.Patience)), binary.Read(r.conn, binary.BigEndian, &sizes)); err != nil {
		return err
	}
	frame, answer := make([]byte, sizes.Command), &pb.Command{}
	_, err = io.ReadFull(r.conn, frame)
	if err := errors.Join(err, answer.UnmarshalVT(frame)); err != nil {
		return err
	}
	if answer.GetConnected() == nil && answer.GetProducerSuccess() == nil && answer.GetReceipt() == nil {
		return errors.New(answer.String())
	}
	return nil
}
