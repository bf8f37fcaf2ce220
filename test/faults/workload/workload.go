// Package workload is the clients that work while faults strike. They judge
// nothing, and only record what they ask and are told.
//
//	orders-N          deduplicated producers; Key_Shared consumers whose acks have receipts
//	debits, credits   transactions that send to both, and commit or abort
//	deposits          batches of mixed keys, for a keyed actor that emits its states
//
// Each topic also has an auditor, which stays behind, so that what it reads has
// been on the nodes' disks through several faults.
//
// It is a part of Geminga's tests and no API.
package workload

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"

	"github.com/geminga-mq/geminga/actors"
	"github.com/geminga-mq/geminga/test/faults/history"
)

const (
	debits, credits, deposits = "debits", "credits", "deposits"
	// keys is how many keys the messages have.
	keys = 16
)

var orders = []string{"orders-1", "orders-2", "orders-3"}

// A Config says where the clients work, and how hard. Their namespace is public/default,
// which must have deduplication on.
type Config struct {
	// URL and AdminURL may each list several nodes.
	URL, AdminURL string
	// Rate is about how many messages are sent each second.
	Rate int
	// Lag is how old a message is when its auditor reads it.
	Lag     time.Duration
	History *history.Recorder
	// Log takes the clients' own logs.
	Log io.Writer
}

// A Workload is clients at work.
type Workload struct {
	Config
	client pulsar.Client
	system *actors.System
	// closed ends once the clients have.
	closed context.Context
	close  context.CancelFunc

	senders, workers, readers crew
	// hurry ends the auditors' lag.
	hurry chan struct{}
}

// A crew is goroutines that stop together.
type crew struct {
	sync.WaitGroup
	ctx  context.Context
	stop context.CancelFunc
}

func (c *crew) hire(parent context.Context) { c.ctx, c.stop = context.WithCancel(parent) }

func (c *crew) wait(ctx context.Context, what string) error {
	done := make(chan struct{})
	go func() {
		c.Wait()
		close(done)
	}()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("wait for %s: %w", what, ctx.Err())
	}
}

// Start sets the clients to work. Their processes' end is all that ends some of the
// Go client's goroutines, so a program has one workload.
func Start(ctx context.Context, cfg Config) (_ *Workload, err error) {
	w := &Workload{Config: cfg, hurry: make(chan struct{})}
	w.closed, w.close = context.WithCancel(context.WithoutCancel(ctx))
	for _, c := range []*crew{&w.senders, &w.workers, &w.readers} {
		c.hire(w.closed)
	}
	logger := slog.New(slog.NewTextHandler(cfg.Log, nil))
	if w.system, err = actors.Connect(ctx, cfg.URL, actors.WithAdminURL(cfg.AdminURL), actors.WithLogger(logger)); err != nil {
		return nil, err
	}
	w.client, err = pulsar.NewClient(pulsar.ClientOptions{
		URL: cfg.URL, EnableTransaction: true, Logger: log.NewLoggerWithSlog(logger),
		ConnectionTimeout: 2 * time.Second, OperationTimeout: 10 * time.Second, KeepAliveInterval: 3 * time.Second,
	})
	if err != nil {
		return nil, err
	}
	// Subscriptions come first, so that no message is trimmed for lack of one.
	for _, start := range []func() error{w.startAuditors, w.startWorkers, w.startActor, w.startProducers, w.startTeller} {
		if err := start(); err != nil {
			return nil, err
		}
	}
	return w, nil
}

func inputs() []string { return append([]string{debits, credits, deposits}, orders...) }

// Resumed returns an error unless every part of the workload has had an answer since the given time.
func (w *Workload) Resumed(since time.Duration) (err error) {
	signs := []history.Event{{Kind: history.Committed}, {Kind: history.Emitted}}
	for _, topic := range inputs() {
		signs = append(signs, history.Event{Kind: history.Confirmed, Topic: topic})
	}
	for _, topic := range orders {
		signs = append(signs, history.Event{Kind: history.Acked, Topic: topic})
	}
	answered := w.History.Answered()
	for _, sign := range signs {
		if answered[sign.Activity()] <= since {
			err = errors.Join(err, fmt.Errorf("no answer to %s", sign.Activity()))
		}
	}
	return err
}

// Finish ends the work, and reads all that the topics still hold.
func (w *Workload) Finish(ctx context.Context) error {
	defer w.close()
	w.senders.stop()
	if err := w.senders.wait(ctx, "the last receipts"); err != nil {
		return err
	}
	w.workers.stop()
	if err := w.workers.wait(ctx, "the consumers to close"); err != nil {
		return err
	}
	close(w.hurry)
	for _, step := range []func(context.Context) error{w.sendLast, w.drainWorked, w.awaitReaders, w.queryStates} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (w *Workload) awaitReaders(ctx context.Context) error {
	return w.readers.wait(ctx, "the last messages")
}

func (w *Workload) failed(topic string, m history.Message, txn int, err error) {
	w.History.Record(history.Event{Kind: history.Failed, Topic: topic, Message: m, Txn: txn, Note: err.Error()})
}
