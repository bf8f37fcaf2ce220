package main

import (
	"context"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"
)

const (
	natsStream  = "bench"
	natsSubject = "bench"

	// stallLimit is how long a send waits for room in the window. The client's
	// 200 ms would fail a round on a busy machine; 30 s is what Pulsar's allows.
	stallLimit = 30 * time.Second

	// With batching, the window is natsBatches groups with one receipt each, and
	// one ack covers natsAckEvery messages, as it does in Pulsar's client.
	natsBatches  = 4
	natsAckEvery = 1000
)

// jetStream is nats-server with a file stream that has a replica on every node,
// driven by nats.go.
type jetStream struct {
	binary   string
	fsync    bool // before each confirmation
	batching bool // fast batch publishing, and acks that cover all before them
}

func (j jetStream) command(at site) (*exec.Cmd, string, error) {
	config, sync := filepath.Join(at.dir, "nats.conf"), ""
	if j.fsync {
		sync = ", sync_interval: always"
	}
	text := fmt.Sprintf("server_name: %s\nlisten: \"%s:%d\"\nhttp: \"%[2]s:%[4]d\"\njetstream: {store_dir: %q%s}\n",
		at.name, loopback, at.clientPort, at.httpPort, at.dir, sync)
	if len(at.peers) > 1 {
		text += fmt.Sprintf("cluster: {name: bench, listen: \"%s:%d\", routes: [%s]}\n", loopback, at.peerPort, at.peerList("nats://"))
	}
	return exec.Command(j.binary, "--config", config), "/healthz", os.WriteFile(config, []byte(text), 0o600)
}

func (j jetStream) connect(ctx context.Context, sites []site, f *flow) (pipe, error) {
	p := &natsPipe{flow: f, batching: j.batching}
	if err := p.open(ctx, sites); err != nil {
		p.close()
		return nil, fmt.Errorf("connect to nats-server: %w", err)
	}
	return p, nil
}

type natsPipe struct {
	flow     *flow
	batching bool
	conns    []*nats.Conn
	producer jetstream.JetStream
	batch    jetstreamext.FastPublisher
	consumer jetstream.Consumer
	unacked  jetstream.Msg // the last delivery, if no ack covers it yet
}

// dial connects to the leader of a stream or a consumer, as Pulsar's client does to
// a topic's owner. With none, it takes the first server.
func (p *natsPipe) dial(sites []site, of *jetstream.ClusterInfo, options ...jetstream.JetStreamOpt) (jetstream.JetStream, error) {
	at := max(0, slices.IndexFunc(sites, func(s site) bool { return of != nil && s.name == of.Leader }))
	conn, err := nats.Connect(sites[at].clientURL("nats"))
	if err != nil {
		return nil, err
	}
	p.conns = append(p.conns, conn)
	return jetstream.New(conn, options...)
}

func (p *natsPipe) open(ctx context.Context, sites []site) error {
	manager, err := p.dial(sites, nil)
	if err != nil {
		return err
	}
	stream, err := manager.CreateStream(ctx, jetstream.StreamConfig{
		Name:              natsStream,
		Subjects:          []string{natsSubject},
		Storage:           jetstream.FileStorage,
		Replicas:          len(sites),
		AllowBatchPublish: p.batching,
	})
	if err != nil {
		return err
	}
	config := jetstream.ConsumerConfig{
		Durable:       natsStream,
		AckPolicy:     jetstream.AckExplicitPolicy,
		MaxAckPending: -1, // An Exclusive subscription has no such limit either.
	}
	if p.batching {
		config.AckPolicy = jetstream.AckAllPolicy
	}
	created, err := stream.CreateConsumer(ctx, config)
	if err != nil {
		return err
	}
	consuming, err := p.dial(sites, created.CachedInfo().Cluster)
	if err != nil {
		return err
	}
	if p.consumer, err = consuming.Consumer(ctx, natsStream, config.Durable); err != nil {
		return err
	}
	p.producer, err = p.dial(sites, stream.CachedInfo().Cluster,
		jetstream.WithPublishAsyncMaxPending(p.flow.window),
		jetstream.WithPublishAsyncAckHandler(func(_ jetstream.JetStream, msg *nats.Msg, _ *jetstream.PubAck) {
			p.flow.confirm(numberOf(msg.Data), nil)
		}),
		jetstream.WithPublishAsyncErrHandler(func(_ jetstream.JetStream, msg *nats.Msg, err error) { p.flow.confirm(numberOf(msg.Data), err) }))
	if err != nil || !p.batching {
		return err
	}
	p.batch, err = jetstreamext.NewFastPublisher(p.producer, jetstreamext.FastPublishFlowControl{
		Flow:               uint16(min(max(1, p.flow.window/natsBatches), math.MaxUint16)),
		MaxOutstandingAcks: natsBatches,
		AckTimeout:         stallLimit,
	})
	return err
}

func (p *natsPipe) send(_ context.Context, i int) (err error) {
	if p.batching {
		_, err = p.batch.Add(natsSubject, p.flow.load.message(i))
	} else {
		_, err = p.producer.PublishAsync(natsSubject, p.flow.load.message(i), jetstream.WithStallWait(stallLimit))
	}
	return err
}

func (p *natsPipe) flush(ctx context.Context) error {
	if !p.batching {
		return nil
	}
	ack, err := p.batch.Close(ctx)
	if err == nil {
		p.flow.confirmed.Store(int64(ack.Sequence))
	}
	return err
}

func (p *natsPipe) consume(ctx context.Context, _ int) error {
	messages, err := p.consumer.Messages(jetstream.PullMaxMessages(p.flow.window))
	if err != nil {
		return fmt.Errorf("pull messages: %w", err)
	}
	defer messages.Stop()
	defer context.AfterFunc(ctx, messages.Stop)()

	for count := 1; ; count++ {
		msg, err := messages.Next()
		if err != nil {
			return fmt.Errorf("receive: %w", err)
		}
		if err := p.flow.receive(msg.Data()); err != nil {
			return err
		}
		if p.unacked = msg; !p.batching || count%natsAckEvery == 0 {
			if err := p.ack(); err != nil {
				return fmt.Errorf("ack: %w", err)
			}
		}
	}
}

func (p *natsPipe) ack() (err error) {
	if p.unacked != nil {
		err, p.unacked = p.unacked.Ack(), nil
	}
	return err
}

func (p *natsPipe) drain(ctx context.Context) error {
	if err := p.ack(); err != nil {
		return err
	}
	return poll(ctx, func() (bool, error) {
		info, err := p.consumer.Info(ctx)
		return err == nil && info.AckFloor.Stream == uint64(p.flow.sent), err
	})
}

func (p *natsPipe) close() {
	for _, conn := range p.conns {
		conn.Close()
	}
}
