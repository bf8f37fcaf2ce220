package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"
)

const (
	pulsarTopic        = "bench"
	pulsarSubscription = "bench"
)

// geminga is one node, driven by Pulsar's official Go client.
type geminga struct {
	binary   string
	batching bool
}

func (g geminga) command(at site) (*exec.Cmd, string, error) {
	config := filepath.Join(at.dir, "node.yaml")
	text := fmt.Sprintf("node: {name: %s, data_dir: %q, min_free_disk: 0}\nlisten: {host: %s, pulsar: %d, http: %d}\n",
		at.name, filepath.Join(at.dir, "data"), loopback, at.clientPort, at.httpPort)
	if len(at.peers) > 1 {
		// A balancer's moves would be taken for the ones that are measured.
		text += fmt.Sprintf("cluster: {peers: [%s], port: %d, actor_port: %d, secret: %s, balancer: manual}\n",
			at.peerList(""), at.peerPort, at.actorPort, at.secret)
	}
	return exec.Command(g.binary, "--config", config), "/readyz", os.WriteFile(config, []byte(text), 0o600)
}

func (g geminga) connect(_ context.Context, at site, load *workload) (pipe, error) {
	p := &pulsarPipe{at: at, load: load}
	if err := p.open(g.batching); err != nil {
		p.close()
		return nil, fmt.Errorf("connect to the node: %w", err)
	}
	return p, nil
}

type pulsarPipe struct {
	at       site
	load     *workload
	clients  []pulsar.Client
	producer pulsar.Producer
	consumer pulsar.Consumer
}

func (p *pulsarPipe) open(batching bool) (err error) {
	for range 2 {
		client, err := pulsar.NewClient(pulsar.ClientOptions{
			URL:              p.at.clientURL("pulsar"),
			Logger:           log.DefaultNopLogger(),
			MemoryLimitBytes: -1, // The window is the only limit, as for the peers.
		})
		if err != nil {
			return err
		}
		p.clients = append(p.clients, client)
	}
	p.consumer, err = p.clients[0].Subscribe(pulsar.ConsumerOptions{
		Topic:             pulsarTopic,
		SubscriptionName:  pulsarSubscription,
		ReceiverQueueSize: p.load.window,
	})
	if err != nil {
		return err
	}
	p.producer, err = p.clients[1].CreateProducer(pulsar.ProducerOptions{
		Topic:              pulsarTopic,
		MaxPendingMessages: p.load.window,
		DisableBatching:    !batching,
	})
	return err
}

func (p *pulsarPipe) produce(ctx context.Context) error {
	receipts := newReceipts(p.load.count)
	record := func(_ pulsar.MessageID, _ *pulsar.ProducerMessage, err error) { receipts.record(err) }
	for i := 0; i < p.load.count && ctx.Err() == nil && !receipts.settled(); i++ {
		p.producer.SendAsync(ctx, &pulsar.ProducerMessage{Payload: p.load.message(i)}, record)
	}
	if err := p.producer.FlushWithCtx(ctx); err != nil {
		return fmt.Errorf("flush the producer: %w", err)
	}
	return receipts.wait(ctx)
}

func (p *pulsarPipe) consume(ctx context.Context) error {
	for i := range p.load.count {
		msg, err := p.consumer.Receive(ctx)
		if err != nil {
			return fmt.Errorf("receive message %d: %w", i, err)
		}
		if err := p.load.check(i, msg.Payload()); err != nil {
			return err
		}
		if err := p.consumer.Ack(msg); err != nil {
			return fmt.Errorf("ack message %d: %w", i, err)
		}
	}
	p.consumer.Close() // It sends the acks that the client is still grouping.
	if err := poll(ctx, func() (bool, error) { return p.drained(ctx) }); err != nil {
		return fmt.Errorf("wait for the backlog to empty: %w", err)
	}
	return nil
}

func (p *pulsarPipe) drained(ctx context.Context) (bool, error) {
	resp, err := p.at.get(ctx, "/admin/v2/persistent/public/default/"+pulsarTopic+"/stats")
	if err != nil {
		return false, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return false, fmt.Errorf("the topic's stats: %s", resp.Status)
	}
	var stats struct {
		Subscriptions map[string]struct{ MsgBacklog *int64 }
	}
	if err := json.NewDecoder(resp.Body).Decode(&stats); err != nil {
		return false, fmt.Errorf("the topic's stats: %w", err)
	}
	backlog := stats.Subscriptions[pulsarSubscription].MsgBacklog
	if backlog == nil {
		return false, fmt.Errorf("the topic's stats have no msgBacklog for %q", pulsarSubscription)
	}
	return *backlog == 0, nil
}

func (p *pulsarPipe) close() {
	for _, client := range p.clients {
		client.Close()
	}
}
