package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"

	"github.com/geminga-mq/geminga/internal/cli/rest"
	"github.com/geminga-mq/geminga/test/faults/history"
	"github.com/geminga-mq/geminga/test/nodeproc"
)

const (
	// syncDelay is added to every fsync, so that an answer which does not wait for one comes well before its end.
	syncDelay  = 50 * time.Millisecond
	syncRounds = 10

	syncedFirst history.Rule = "a confirmation follows an fsync on a majority"
)

// proveSyncs makes one request at a time, and then looks for each in the nodes' system calls.
func (s *stage) proveSyncs() {
	c := s.newTracedClient()
	defer c.client.Close()
	c.round(s.ctx) // This has every bundle's log born.
	var traces []func() []call
	for _, n := range s.Nodes {
		traces = append(traces, s.trace(n))
	}
	c.requests = nil
	for range syncRounds {
		c.round(s.ctx)
	}

	synced := make([]int, len(c.requests))
	for _, end := range traces {
		calls := end()
		for i, r := range c.requests {
			if r.syncedIn(calls) {
				synced[i]++
			}
		}
	}
	majority := min(len(s.Nodes), replicas)/2 + 1
	for i, r := range c.requests {
		s.report.count(syncsTable, fmt.Sprintf("%s, synced on %d of %d", r.kind, synced[i], len(s.Nodes)), 1)
		if synced[i] < majority {
			s.report.object(history.Violation{Rule: syncedFirst, Detail: fmt.Sprintf(
				"the %s that was answered at %s had been synced on %d nodes", r.kind, r.answered.Format("15:04:05.000000"), synced[i])})
		}
	}
}

// trace attaches strace to a node. The function that it returns ends that.
func (s *stage) trace(n *nodeproc.Node) func() []call {
	prefix := filepath.Join(s.dir, n.Name(), "strace")
	says, err := os.Create(prefix + "-says")
	must(err)
	defer says.Close()
	strace := exec.CommandContext(s.ctx, "strace", "-ff", "-ttt", "-T", "-y", "-s", "65536", "-o", prefix,
		"-e", "trace=write,writev,pwrite64,fsync,fdatasync", "-e", fmt.Sprint("inject=fsync,fdatasync:delay_enter=", syncDelay.Microseconds()),
		"-p", fmt.Sprint(n.PID()))
	strace.Stderr = says
	must(strace.Start())
	s.await("strace", func() error {
		said, err := os.ReadFile(says.Name())
		if !strings.Contains(string(said), " attached") {
			err = errors.Join(err, fmt.Errorf("it says %q", said))
		}
		return err
	})
	return func() (calls []call) {
		must(strace.Process.Signal(os.Interrupt))
		_ = strace.Wait() // It ends by that signal.
		threads, err := filepath.Glob(prefix + ".*")
		must(err)
		for _, thread := range threads {
			text, err := os.ReadFile(thread)
			must(err)
			calls = append(calls, parseTrace(string(text), n.DataDir())...)
		}
		return calls
	}
}

type tracedClient struct {
	admin    *rest.Client
	client   pulsar.Client
	producer pulsar.Producer
	consumer pulsar.Consumer
	requests []request
}

func (s *stage) newTracedClient() *tracedClient {
	c := &tracedClient{admin: rest.New(s.Nodes[0].AdminURL(), "")}
	var err error
	c.client, err = pulsar.NewClient(pulsar.ClientOptions{URL: s.URL(), EnableTransaction: true, Logger: log.DefaultNopLogger()})
	must(err)
	c.consumer, err = c.client.Subscribe(pulsar.ConsumerOptions{Topic: "traced", SubscriptionName: "worked", AckWithResponse: true})
	must(err)
	c.producer, err = c.client.CreateProducer(pulsar.ProducerOptions{Topic: "traced", DisableBatching: true})
	must(err)
	return c
}

// ask first lets the nodes finish with the last request, whose writes could pass for those of one with no marker.
func (c *tracedClient) ask(kind, marker string, do func() error) {
	if marker == "" {
		time.Sleep(6 * syncDelay)
	}
	asked := time.Now()
	must(do())
	c.requests = append(c.requests, request{kind, marker, asked, time.Now()})
}

func (c *tracedClient) send(ctx context.Context, kind string, x pulsar.Transaction) {
	marker := rand.Text()
	c.ask(kind, marker, func() error {
		_, err := c.producer.Send(ctx, &pulsar.ProducerMessage{Payload: []byte(marker), Transaction: x})
		return err
	})
}

func (c *tracedClient) call(ctx context.Context, kind, path string) {
	marker := rand.Text()
	c.ask(kind, marker, func() error { return c.admin.Call(ctx, http.MethodPut, path+marker, nil, nil) })
}

func (c *tracedClient) round(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	c.send(ctx, "send", nil)
	msg, err := c.consumer.Receive(ctx)
	must(err)
	c.ask("ack", "", func() error { return c.consumer.Ack(msg) })

	x, err := c.client.NewTransaction(patience)
	must(err)
	c.send(ctx, "send in a transaction", x)
	c.ask("commit", "", func() error { return x.Commit(ctx) })
	_, err = c.consumer.Receive(ctx)
	must(err)

	c.call(ctx, "admin call to the catalog", "/admin/v2/namespaces/public/")
	c.call(ctx, "admin call to a topic", "/admin/v2/persistent/public/default/traced/subscription/")
}
