package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
)

// probeInterval is the rest between a receipt and the next send, and so the least pause.
const probeInterval = 2 * time.Millisecond

// A probe sends to one topic, one message at a time, and times the receipts.
type probe struct {
	stop func()

	mu    sync.Mutex
	last  time.Time // when the last receipt came
	sent  time.Time // when its message was sent
	tally tally
}

// A tally is what probes saw over some time.
type tally struct {
	confirmed, failed int
	pause             time.Duration
	failure           error // the last
}

func (t *tally) add(other tally) {
	t.confirmed += other.confirmed
	t.failed += other.failed
	t.pause = max(t.pause, other.pause)
	if other.failure != nil {
		t.failure = other.failure
	}
}

func startProbe(ctx context.Context, client pulsar.Client, topic string, size int) (*probe, error) {
	producer, err := client.CreateProducer(pulsar.ProducerOptions{Topic: topic, DisableBatching: true})
	if err != nil {
		return nil, fmt.Errorf("create a producer on %s: %w", topic, err)
	}
	ctx, cancel := context.WithCancel(ctx)
	var sending sync.WaitGroup
	p := &probe{last: time.Now(), stop: func() {
		cancel()
		sending.Wait()
		producer.Close()
	}}
	sending.Go(func() {
		for payload := make([]byte, size); sleep(ctx, probeInterval) == nil; {
			sent := time.Now()
			_, err := producer.Send(ctx, &pulsar.ProducerMessage{Payload: payload})
			p.record(sent, time.Now(), err)
		}
	})
	return p, nil
}

func (p *probe) record(sent, answered time.Time, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil {
		p.tally.add(tally{failed: 1, failure: err})
		return
	}
	p.tally.add(tally{confirmed: 1, pause: answered.Sub(p.last)})
	p.last, p.sent = answered, sent
}

// take waits for the receipt of a message that is sent after the call, so that a
// pause under way is counted whole. It returns the tally since the last take.
func (p *probe) take(ctx context.Context) (t tally, err error) {
	called := time.Now()
	err = poll(ctx, func() (bool, error) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if !p.sent.After(called) {
			return false, nil
		}
		t, p.tally = p.tally, tally{}
		return true, nil
	})
	if err != nil {
		return t, fmt.Errorf("wait for sends to resume: %w", err)
	}
	return t, nil
}
