package e2e

import (
	"bytes"
	"log/slog"
	"sync/atomic"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"
	"github.com/stretchr/testify/require"
)

// A doomedProducer is one that the node will refuse for good. The Go client then closes
// it, and panics at a Send or a Close that comes meanwhile. Only its log says when that is.
type doomedProducer struct {
	pulsar.Producer
	f      fixture
	closed atomic.Int64 // partitions
}

func (f fixture) doomedProducer(access pulsar.ProducerAccessMode) *doomedProducer {
	f.t.Helper()
	p := &doomedProducer{f: f}
	client, err := pulsar.NewClient(pulsar.ClientOptions{URL: f.URL, Logger: log.NewLoggerWithSlog(slog.New(slog.NewTextHandler(p, nil)))})
	require.NoError(f.t, err)
	f.t.Cleanup(client.Close)
	p.Producer, err = client.CreateProducer(pulsar.ProducerOptions{Topic: orders, ProducerAccessMode: access, DisableBatching: true, BackOffPolicyFunc: eagerly})
	require.NoError(f.t, err)
	return p
}

// Write takes a line of the client's log.
func (p *doomedProducer) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte("Closing producer")) {
		p.closed.Add(1)
	}
	return len(line), nil
}

// requireGivenUp checks that the client stops reconnecting, and fails sends at once.
func (p *doomedProducer) requireGivenUp(partitions int) {
	t := p.f.t
	t.Helper()
	p.f.until("the client has given the producer up", func() bool { return p.closed.Load() == int64(partitions) })
	_, err := p.Send(patient(t), message(-1))
	require.ErrorIs(t, err, pulsar.ErrProducerClosed)
}
