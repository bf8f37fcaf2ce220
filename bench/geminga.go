package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"
)

const (
	pulsarTopic        = "bench"
	pulsarSubscription = "bench"
	// defaultReceiverQueue is the client's own.
	defaultReceiverQueue = 1000
)

// geminga is driven by Pulsar's official Go client.
type geminga struct {
	binary   string
	batching bool
	memory   string // node.memory; empty for its default
}

func (g geminga) command(at site) (*exec.Cmd, string, error) {
	config := filepath.Join(at.dir, "node.yaml")
	text := fmt.Sprintf("node: {name: %s, data_dir: %q, min_free_disk: 0, memory: %s}\nlisten: {host: %s, pulsar: %d, http: %d}\n",
		at.name, filepath.Join(at.dir, "data"), cmp.Or(g.memory, "null"), loopback, at.clientPort, at.httpPort)
	if len(at.peers) > 1 {
		// A balancer's moves would be taken for the ones that are measured.
		text += fmt.Sprintf("cluster: {peers: [%s], port: %d, actor_port: %d, secret: %s, balancer: manual}\n",
			at.peerList(""), at.peerPort, at.actorPort, at.secret)
	}
	return exec.Command(g.binary, "--config", config), "/readyz", os.WriteFile(config, []byte(text), 0o600)
}

func (g geminga) connect(_ context.Context, sites []site, f *flow) (pipe, error) {
	p := &pulsarPipe{at: sites[0], flow: f}
	p.answered = func(_ pulsar.MessageID, msg *pulsar.ProducerMessage, err error) {
		f.confirm(numberOf(msg.Payload), err)
	}
	for key := range f.keys {
		p.keys = append(p.keys, fmt.Sprint("key-", key))
	}
	if err := p.open(g.batching); err != nil {
		p.close()
		return nil, fmt.Errorf("connect to the node: %w", err)
	}
	return p, nil
}

// A pulsarPipe has a connection for each producer and each consumer.
type pulsarPipe struct {
	at        site
	flow      *flow
	keys      []string
	answered  func(pulsar.MessageID, *pulsar.ProducerMessage, error)
	clients   []pulsar.Client
	producers []pulsar.Producer
	consumers []pulsar.Consumer
}

func (p *pulsarPipe) open(batching bool) error {
	j := p.flow.job
	for range j.consumers + j.producers {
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
	for _, client := range p.clients[:j.consumers] {
		consumer, err := client.Subscribe(pulsar.ConsumerOptions{
			Topic:             pulsarTopic,
			SubscriptionName:  pulsarSubscription,
			Type:              j.subscription,
			ReceiverQueueSize: max(j.window/j.consumers, min(j.window, defaultReceiverQueue)),
		})
		if err != nil {
			return err
		}
		p.consumers = append(p.consumers, consumer)
	}
	for _, client := range p.clients[j.consumers:] {
		producer, err := client.CreateProducer(pulsar.ProducerOptions{
			Topic:              pulsarTopic,
			MaxPendingMessages: max(1, j.window/j.producers),
			DisableBatching:    !batching,
		})
		if err != nil {
			return err
		}
		p.producers = append(p.producers, producer)
	}
	return nil
}

// send keeps each key to one producer, if the keys are a multiple of the producers.
func (p *pulsarPipe) send(ctx context.Context, i int) error {
	msg := &pulsar.ProducerMessage{Payload: p.flow.load.message(i)}
	if len(p.keys) > 0 {
		msg.Key = p.keys[i%len(p.keys)]
	}
	p.producers[i%len(p.producers)].SendAsync(ctx, msg, p.answered)
	return nil
}

func (p *pulsarPipe) flush(ctx context.Context) error {
	for _, producer := range p.producers {
		if err := producer.FlushWithCtx(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (p *pulsarPipe) consume(ctx context.Context, consumer int) error {
	for c := p.consumers[consumer]; ; {
		msg, err := c.Receive(ctx)
		if err != nil {
			return fmt.Errorf("receive: %w", err)
		}
		if err := p.flow.receive(msg.Payload()); err != nil {
			return err
		}
		if err := c.Ack(msg); err != nil {
			return fmt.Errorf("ack: %w", err)
		}
	}
}

func (p *pulsarPipe) drain(ctx context.Context) error {
	var closes sync.WaitGroup
	for _, consumer := range p.consumers {
		closes.Go(consumer.Close) // It sends the acks that the client is still grouping.
	}
	closes.Wait()
	return poll(ctx, func() (bool, error) { return p.drained(ctx) })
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
