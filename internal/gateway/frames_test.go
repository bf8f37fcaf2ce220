package gateway_test

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/geminga-mq/geminga/internal/wire"
	"github.com/geminga-mq/geminga/internal/wire/pb"
)

// Unless a test says otherwise there is one topic and one subscription, and a
// client has producer 0 and consumer 0.
const (
	topic        = "orders"
	subscription = "billing"
	topicPath    = "/admin/v2/persistent/public/default/" + topic
)

var (
	ping = encode(&pb.Command{Body: &pb.Command_Ping{Ping: &pb.Empty{}}})
	pong = encode(&pb.Command{Body: &pb.Command_Pong{Pong: &pb.Empty{}}})
)

func encode(command *pb.Command) []byte { return wire.AppendCommand(nil, command) }

func hello(version string, protocol int32) []byte {
	return encode(&pb.Command{Body: &pb.Command_Connect{Connect: &pb.Connect{ClientVersion: version, ProtocolVersion: protocol}}})
}

func entryOf(m *pb.Metadata, payload string) []byte {
	metadata, _ := m.MarshalVT()
	return wire.Seal(slices.Concat(binary.BigEndian.AppendUint32(nil, uint32(len(metadata))), metadata, []byte(payload)))
}

func sendOf(send *pb.Send, data []byte) []byte {
	frame := append(encode(&pb.Command{Body: &pb.Command_Send{Send: send}}), data...)
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-4))
	return frame
}

func send(sequence int64, payload string) []byte {
	return sendOf(&pb.Send{Sequence: sequence}, entryOf(&pb.Metadata{Sequence: sequence}, payload))
}

// damage changes a send's last byte.
func damage(send []byte) []byte {
	send[len(send)-1]++
	return send
}

func flow(permits uint32) []byte {
	return encode(&pb.Command{Body: &pb.Command_Flow{Flow: &pb.Flow{Permits: permits}}})
}

func target(id *pb.MessageId) *pb.Target {
	return &pb.Target{Ledger: id.GetLedger(), Entry: id.GetEntry()}
}

func ack(msg *pb.Ack, ids ...*pb.MessageId) []byte {
	for _, id := range ids {
		msg.Ids = append(msg.Ids, target(id))
	}
	return encode(&pb.Command{Body: &pb.Command_Ack{Ack: msg}})
}

// The methods that begin with "ask" return a request's id, and do not wait.

func (c *client) askProducer(msg *pb.Producer) uint64 {
	msg.Topic, msg.Request = cmp.Or(msg.Topic, topic), c.request()
	c.write(encode(&pb.Command{Body: &pb.Command_Producer{Producer: msg}}))
	return msg.Request
}

func (c *client) askSubscribe(msg *pb.Subscribe) uint64 {
	msg.Topic, msg.Subscription, msg.Request = cmp.Or(msg.Topic, topic), cmp.Or(msg.Subscription, subscription), c.request()
	msg.Earliest = true
	c.write(encode(&pb.Command{Body: &pb.Command_Subscribe{Subscribe: msg}}))
	return msg.Request
}

func (c *client) askCloseProducer() uint64 {
	c.write(encode(&pb.Command{Body: &pb.Command_CloseProducer{CloseProducer: &pb.Close{Request: new(c.request())}}}))
	return c.lastRequest
}

func (c *client) askCloseConsumer() uint64 {
	c.write(encode(&pb.Command{Body: &pb.Command_CloseConsumer{CloseConsumer: &pb.Close{Request: new(c.request())}}}))
	return c.lastRequest
}

func (c *client) produce(msg *pb.Producer) *client {
	c.t.Helper()
	c.expectProducer(c.askProducer(msg))
	return c
}

func (c *client) subscribe(msg *pb.Subscribe) *client {
	c.t.Helper()
	c.expectSuccess(c.askSubscribe(msg))
	return c
}

// publish numbers its sends from 0, and waits for each receipt.
func (c *client) publish(payloads ...string) (ids []*pb.MessageId) {
	c.t.Helper()
	for i, payload := range payloads {
		c.write(send(int64(i), payload))
		ids = append(ids, c.expectReceipt(int64(i)))
	}
	return ids
}
