package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	natsStream  = "bench"
	natsSubject = "bench"

	// stallLimit is how long a send waits for room in the window. The client's
	// 200 ms would fail a round on a busy machine; 30 s is what Pulsar's allows.
	stallLimit = 30 * time.Second
)

// jetStream is nats-server with a file stream that has a replica on every node,
// driven by nats.go.
type jetStream struct {
	binary string
	fsync  bool // before each confirmation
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

func (jetStream) connect(ctx context.Context, at site, load *workload) (pipe, error) {
	p := &natsPipe{load: load, receipts: newReceipts(load.count)}
	if err := p.open(ctx, at); err != nil {
		p.close()
		return nil, fmt.Errorf("connect to nats-server: %w", err)
	}
	return p, nil
}

type natsPipe struct {
	load     *workload
	receipts *receipts
	conns    []*nats.Conn
	producer jetstream.JetStream
	consumer jetstream.Consumer
}

func (p *natsPipe) open(ctx context.Context, at site) (err error) {
	for range 2 {
		conn, err := nats.Connect(at.clientURL("nats"))
		if err != nil {
			return err
		}
		p.conns = append(p.conns, conn)
	}
	consuming, err := jetstream.New(p.conns[0])
	if err != nil {
		return err
	}
	stream, err := consuming.CreateStream(ctx, jetstream.StreamConfig{
		Name:     natsStream,
		Subjects: []string{natsSubject},
		Storage:  jetstream.FileStorage,
		Replicas: len(at.peers),
	})
	if err != nil {
		return err
	}
	p.consumer, err = stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
		Durable:       natsStream,
		AckPolicy:     jetstream.AckExplicitPolicy,
		MaxAckPending: -1, // An Exclusive subscription has no such limit either.
	})
	if err != nil {
		return err
	}
	p.producer, err = jetstream.New(p.conns[1],
		jetstream.WithPublishAsyncMaxPending(p.load.window),
		jetstream.WithPublishAsyncAckHandler(func(jetstream.JetStream, *nats.Msg, *jetstream.PubAck) { p.receipts.record(nil) }),
		jetstream.WithPublishAsyncErrHandler(func(_ jetstream.JetStream, _ *nats.Msg, err error) { p.receipts.record(err) }))
	return err
}

func (p *natsPipe) produce(ctx context.Context) error {
	patience := jetstream.WithStallWait(stallLimit)
	for i := 0; i < p.load.count && ctx.Err() == nil && !p.receipts.settled(); i++ {
		if _, err := p.producer.PublishAsync(natsSubject, p.load.message(i), patience); err != nil {
			return fmt.Errorf("publish message %d: %w", i, err)
		}
	}
	return p.receipts.wait(ctx)
}

func (p *natsPipe) consume(ctx context.Context) error {
	messages, err := p.consumer.Messages(jetstream.PullMaxMessages(p.load.window))
	if err != nil {
		return fmt.Errorf("pull messages: %w", err)
	}
	defer messages.Stop()
	defer context.AfterFunc(ctx, messages.Stop)()

	for i := range p.load.count {
		msg, err := messages.Next()
		if err != nil {
			return fmt.Errorf("receive message %d: %w", i, cmp.Or(ctx.Err(), err))
		}
		if err := p.load.check(i, msg.Data()); err != nil {
			return err
		}
		if err := msg.Ack(); err != nil {
			return fmt.Errorf("ack message %d: %w", i, err)
		}
	}
	err = poll(ctx, func() (bool, error) {
		info, err := p.consumer.Info(ctx)
		return err == nil && info.AckFloor.Stream == uint64(p.load.count), err
	})
	if err != nil {
		return fmt.Errorf("wait for the last ack: %w", err)
	}
	return nil
}

func (p *natsPipe) close() {
	for _, conn := range p.conns {
		conn.Close()
	}
}
