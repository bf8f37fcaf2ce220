package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"sync/atomic"
	"text/tabwriter"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"
	"golang.org/x/sync/errgroup"
)

// A shape is how many workers send at once, and how many messages each waits for together.
type shape struct{ workers, messages int }

var shapes = []shape{{1, 1}, {1, 100}, {16, 1}, {16, 100}}

// runTransactions compares groups of sends that are committed with ones that are only confirmed.
func runTransactions(ctx context.Context, o options) error {
	ctx, cancel := context.WithTimeout(ctx, o.limit)
	defer cancel()
	fmt.Printf("transactions, messages of %d bytes, nodes %d; %s/%s, %d CPUs\n", o.size, o.nodes, runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	f, err := startFleet(ctx, geminga{binary: o.geminga}, o.nodes)
	if err != nil {
		return err
	}
	client, err := pulsar.NewClient(pulsar.ClientOptions{URL: f.sites[0].clientURL("pulsar"), EnableTransaction: true, Logger: log.DefaultNopLogger()})
	if err == nil {
		err = compareShapes(ctx, client, o)
		client.Close()
	}
	return f.end(err)
}

func compareShapes(ctx context.Context, client pulsar.Client, o options) error {
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintf(w, "\nmedian (min–max) of %d\ttransactions/s\tplain groups/s\tplain / transactions\n", o.rounds)
	for _, s := range shapes {
		var committed, plain, costs []float64
		for round := range o.rounds {
			var rates [2]float64
			for turn := range rates {
				kind, err := (round+turn)%2, error(nil)
				if rates[kind], err = s.rate(ctx, client, o, kind == 0); err != nil {
					return fmt.Errorf("%d workers, %d messages: %w", s.workers, s.messages, err)
				}
			}
			committed, plain, costs = append(committed, rates[0]), append(plain, rates[1]), append(costs, rates[1]/rates[0])
		}
		fmt.Fprintf(w, "%d × %d messages\t%s\t%s\t%s\n", s.workers, s.messages, spread(committed, 0), spread(plain, 0), spread(costs, 1))
	}
	return w.Flush()
}

// rate returns the groups a second. Each worker has a producer of its own, since
// a batch belongs to one transaction.
func (s shape) rate(ctx context.Context, client pulsar.Client, o options, transactional bool) (float64, error) {
	load, err := newWorkload(o.size, s.messages, s.messages)
	if err != nil {
		return 0, err
	}
	producers := make([]pulsar.Producer, s.workers)
	for i := range producers {
		if producers[i], err = client.CreateProducer(pulsar.ProducerOptions{Topic: pulsarTopic, DisableBatching: !o.batching}); err != nil {
			return 0, err
		}
		defer producers[i].Close()
	}
	var groups atomic.Int64
	workers, ctx := errgroup.WithContext(ctx)
	started := time.Now()
	for _, producer := range producers {
		workers.Go(func() error {
			for first := true; first || time.Since(started) < o.span; first = false {
				if err := sendGroup(ctx, client, producer, load, transactional); err != nil {
					return err
				}
				groups.Add(1)
			}
			return nil
		})
	}
	err = workers.Wait()
	return float64(groups.Load()) / time.Since(started).Seconds(), err
}

func sendGroup(ctx context.Context, client pulsar.Client, producer pulsar.Producer, load *workload, transactional bool) (err error) {
	var x pulsar.Transaction
	if transactional {
		if x, err = client.NewTransaction(time.Minute); err != nil {
			return fmt.Errorf("begin a transaction: %w", err)
		}
	}
	receipts := newReceipts(load.count)
	for i := range load.count {
		producer.SendAsync(ctx, &pulsar.ProducerMessage{Payload: load.message(i), Transaction: x},
			func(_ pulsar.MessageID, _ *pulsar.ProducerMessage, err error) { receipts.record(err) })
	}
	if err := producer.FlushWithCtx(ctx); err != nil {
		return fmt.Errorf("flush the producer: %w", err)
	}
	if err := receipts.wait(ctx); err != nil || x == nil {
		return err
	}
	return x.Commit(ctx)
}
