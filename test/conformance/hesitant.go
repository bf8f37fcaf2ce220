package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/geminga-mq/geminga/internal/wire/pb"
	"github.com/geminga-mq/geminga/test/nodeproc"
)

const (
	producerDelay  = 60 * time.Millisecond
	subscribeDelay = 2 * time.Millisecond
)

// hesitantTests can fail against a broker that answers at once.
var hesitantTests = []string{
	// The client looks for nacks that are due every 100 ms from its subscribe, and if two are
	// due at different times it overlooks the second until its next look. The test allows
	// 150 ms for both. So whenever its two nacks fall either side of a millisecond, it fails
	// against a broker that has let it get that far within 50 ms. producerDelay puts them in
	// the second half of the 100 ms.
	"TestNegativeAckPrecisionBitCnt",
	// It sends, subscribes, seeks to the present and expects no message. Times are in
	// milliseconds, and a seek includes its own, so one must pass during the subscribe.
	"TestReaderWithSeekByTime",
	// They subscribe at the end of the dead-letter topic after a nack that is due in 1 ms,
	// so the subscribe must be quicker than the creation of the dead letter's producer.
	"TestWithDeadLetterTopicDeadLetterTopicProducerName",
	"TestWithoutDeadLetterTopicDeadLetterTopicProducerName",
}

// A hesitantNode is reached through a proxy that holds up each request for a producer or consumer.
type hesitantNode struct {
	*nodeproc.Node
	proxy net.Listener
}

func startHesitant(ctx context.Context, binary, dir string, settings nodeproc.Settings) (broker, error) {
	delete(settings, "listen.pulsar")
	settings["listen.relay"] = true // Or else a lookup would lead the client past the proxy.
	n, err := nodeproc.Start(ctx, binary, dir, settings)
	if err != nil {
		return nil, err
	}
	proxy, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", pulsarPort))
	if err != nil {
		return nil, errors.Join(err, n.Kill())
	}
	behind := fmt.Sprint("127.0.0.1:", n.Setting("listen.pulsar"))
	go func() {
		for client, err := proxy.Accept(); err == nil; client, err = proxy.Accept() {
			go carry(client, behind)
		}
	}()
	return hesitantNode{n, proxy}, nil
}

func (h hesitantNode) Stop() error { return errors.Join(h.proxy.Close(), h.Node.Stop()) }

// carry returns once either side has hung up, which the other then sees.
func carry(client net.Conn, address string) {
	defer client.Close()
	node, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer node.Close()
	go func() {
		defer client.Close()
		_, _ = io.Copy(client, node)
	}()
	for passFrame(node, client) == nil {
	}
}

func passFrame(to io.Writer, from io.Reader) error {
	frame := make([]byte, 8) // its size, and its command's
	if _, err := io.ReadFull(from, frame); err != nil {
		return err
	}
	frame = append(frame, make([]byte, binary.BigEndian.Uint32(frame)-4)...)
	if _, err := io.ReadFull(from, frame[8:]); err != nil {
		return err
	}
	var command pb.Command
	if err := command.UnmarshalVT(frame[8:][:binary.BigEndian.Uint32(frame[4:])]); err == nil {
		switch command.Body.(type) {
		case *pb.Command_Producer:
			// Other frames pass it. If the write fails, so will theirs.
			time.AfterFunc(producerDelay, func() { _, _ = to.Write(frame) })
			return nil
		case *pb.Command_Subscribe:
			time.Sleep(subscribeDelay)
		}
	}
	_, err := to.Write(frame)
	return err
}
