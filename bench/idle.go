package main

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"golang.org/x/sync/errgroup"
)

const (
	// creators is how many bundles are brought into use at once.
	creators = 8
	// settleTime lets logs be trimmed before the cost of idling is read over watchTime.
	settleTime = 5 * time.Second
	watchTime  = 10 * time.Second
)

func (t *trial) idle(ctx context.Context) error {
	topics, err := t.createNamespace(ctx, t.bundles)
	if err != nil {
		return err
	}
	if err := t.printIdleCost(ctx, 0); err != nil {
		return err
	}
	started := time.Now()
	creating, creation := errgroup.WithContext(ctx)
	creating.SetLimit(creators)
	for i, topic := range topics {
		if creation.Err() != nil {
			break
		}
		creating.Go(func() error {
			if err := t.sendOne(creation, topic); err != nil {
				return fmt.Errorf("use bundle %d of %d, after %v: %w", i+1, len(topics), time.Since(started).Round(time.Second), err)
			}
			return nil
		})
	}
	if err := creating.Wait(); err != nil {
		return err
	}
	fmt.Printf("a message to each of %d bundles, %d at a time: %.1f s\n", len(topics), creators, time.Since(started).Seconds())
	if _, err := t.awaitBundles(ctx, len(topics)); err != nil {
		return err
	}
	return t.printIdleCost(ctx, len(topics))
}

func (t *trial) sendOne(ctx context.Context, topic string) error {
	producer, err := t.client.CreateProducer(pulsar.ProducerOptions{Topic: topic, DisableBatching: true})
	if err != nil {
		return err
	}
	defer producer.Close()
	_, err = producer.Send(ctx, &pulsar.ProducerMessage{Payload: make([]byte, t.size)})
	return err
}

func (t *trial) printIdleCost(ctx context.Context, bundles int) error {
	if err := sleep(ctx, settleTime); err != nil {
		return err
	}
	before, beforeErr := total(t.fleet, (*server).cpuTime)
	sleepErr := sleep(ctx, watchTime)
	after, afterErr := total(t.fleet, (*server).cpuTime)
	resident, memoryErr := total(t.fleet, (*server).residentBytes)
	if err := errors.Join(beforeErr, sleepErr, afterErr, memoryErr); err != nil {
		return err
	}
	fmt.Printf("%d idle bundles, for each node: %.1f%% of a core, %.0f MB\n",
		bundles, 100*(after-before).Seconds()/watchTime.Seconds()/clusterSize, float64(resident)/1e6/clusterSize)
	return nil
}

// topicPerBundle searches names until it has one for each of a namespace's equal
// ranges of Pulsar's hash.
func topicPerBundle(namespace string, bundles int) []string {
	topics, width := make([]string, bundles), (1<<32)/uint64(bundles)
	for i, missing := 0, bundles; missing > 0; i++ {
		name := fmt.Sprintf("persistent://%s/t%d", namespace, i)
		if b := min(uint64(crc32.ChecksumIEEE([]byte(name)))/width, uint64(bundles-1)); topics[b] == "" {
			topics[b] = name
			missing--
		}
	}
	return topics
}
