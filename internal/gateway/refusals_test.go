package gateway_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/geminga-mq/geminga/internal/wire/pb"
	"github.com/geminga-mq/geminga/test/rig"
)

// The Java client fails a send only if it still knows the producer, and the error has
// the send's highest number. Otherwise it repeats that send, and all others wait.
func TestTheJavaClientCanFailARefusedBatch(t *testing.T) {
	t.Parallel()
	for name, batch := range map[string][]byte{
		"too large": sendOf(&pb.Send{Sequence: 1, HighestSequence: 3}, entryOf(&pb.Metadata{}, strings.Repeat("x", 200))),
		"too late":  sendOf(&pb.Send{Sequence: 1, HighestSequence: 3, TxnLow: new(uint64(1))}, entryOf(&pb.Metadata{}, "x")),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := rig.Start(t)
			c := connect(t, n).produce(&pb.Producer{})
			n.Do(http.MethodPost, topicPath+"/maxMessageSize", 100)
			c.write(send(0, "a"), batch, send(4, "b"))
			c.expectReceipt(0)
			c.expectSendError(3, pb.Code_CODE_NOT_ALLOWED)
			c.expectProducerClosed()
			c.produce(&pb.Producer{Reconnects: 1}).write(send(4, "b"))
			c.expectReceipt(4)
		})
	}
}

func TestTheGoClientHearsOfTheCloseBeforeTheRefusal(t *testing.T) {
	t.Parallel()
	n := rig.Start(t)
	c := connectAs(t, n, "Pulsar Go v0.20.0", 20).produce(&pb.Producer{})
	n.Do(http.MethodPost, topicPath+"/maxMessageSize", 100)
	c.write(send(0, strings.Repeat("x", 200)))
	c.expectProducerClosed()
	c.expectSendError(0, pb.Code_CODE_NOT_ALLOWED)
}

// On any other code the C++ client hangs up and repeats the send. Its send timeout
// begins anew at each attempt, so it would never stop.
func TestTheCppClientCanFailARefusedSend(t *testing.T) {
	t.Parallel()
	n := rig.Start(t)
	c := connectAs(t, n, "Pulsar-CPP-v3.7.1", 20).produce(&pb.Producer{})
	n.Do(http.MethodPost, topicPath+"/maxMessageSize", 100)
	c.write(send(0, "a"), send(1, strings.Repeat("x", 200)), send(2, "b"))
	c.expectReceipt(0)
	c.expectSendError(1, pb.Code_CODE_CHECKSUM)
	c.expectProducerClosed()
	c.produce(&pb.Producer{Reconnects: 1}).write(send(2, "b"))
	c.expectReceipt(2)
}
