package main

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"golang.org/x/sys/unix"
)

// A flow drives a job's messages through a pipe, checks them and times them.
type flow struct {
	job
	load      *workload
	arrivals  *arrivals
	sent      int
	confirmed atomic.Int64
	failure   atomic.Pointer[error] // the first

	// The times of a paced job's messages, by number.
	receiptAt, arrivalAt []time.Time
}

func newFlow(j job) (*flow, error) {
	load, err := newWorkload(j.size, 1, j.window)
	f := &flow{job: j, load: load, arrivals: newArrivals(j.keys, j.subscription != pulsar.Shared)}
	if j.pace > 0 {
		count := max(1, j.span/j.pace)
		f.receiptAt, f.arrivalAt = make([]time.Time, count), make([]time.Time, count)
	}
	return f, err
}

// confirm takes the answer to a send, from any goroutine.
func (f *flow) confirm(i int, err error) {
	if err != nil {
		f.fail(fmt.Errorf("send message %d: %w", i, err))
		return
	}
	if i < len(f.receiptAt) {
		f.receiptAt[i] = time.Now()
	}
	f.confirmed.Add(1)
}

// receive takes a delivery, from any goroutine.
func (f *flow) receive(payload []byte) error {
	i := numberOf(payload)
	if err := f.load.check(i, payload); err != nil {
		return err
	}
	if i < len(f.arrivalAt) {
		f.arrivalAt[i] = time.Now()
	}
	return f.arrivals.add(i)
}

func (f *flow) fail(err error) { f.failure.CompareAndSwap(nil, &err) }

func (f *flow) failed() error {
	if err := f.failure.Load(); err != nil {
		return *err
	}
	return nil
}

func (f *flow) await(ctx context.Context, what string, done func() bool) error {
	if err := poll(ctx, func() (bool, error) { return done(), f.failed() }); err != nil {
		return fmt.Errorf("wait for %s, with %d sent, %d confirmed and %d delivered: %w", what, f.sent, f.confirmed.Load(), f.arrivals.count(), err)
	}
	return nil
}

// run stops the clock when the server has the last ack, or, beside a stalled
// consumer, when the others have all their messages.
func (f *flow) run(ctx context.Context, p pipe) (sample, error) {
	consuming, cancel := context.WithCancel(ctx)
	var consumers sync.WaitGroup
	stop := func() { cancel(); consumers.Wait() }
	defer stop()
	start := func(consumer int) {
		consumers.Go(func() {
			if err := p.consume(consuming, consumer); consuming.Err() == nil {
				f.fail(err)
			}
		})
	}
	for i := range f.consumers {
		if i > 0 || !f.stalled {
			start(i)
		}
	}

	began := time.Now()
	var byHalfTime atomic.Int64
	defer time.AfterFunc(f.span/2, func() { byHalfTime.Store(int64(f.arrivals.count())) }).Stop()
	if err := f.produce(ctx, p, began); err != nil {
		return sample{}, err
	}
	confirmed := time.Now()
	var ended time.Time
	if f.stalled {
		if err := f.await(ctx, "the other consumers", func() bool { return f.arrivals.begunKeysHave(f.sent) }); err != nil {
			return sample{}, err
		}
		ended = time.Now()
		start(0)
	}
	if err := f.await(ctx, "deliveries", func() bool { return f.arrivals.count() == f.sent }); err != nil {
		return sample{}, err
	}
	stop()
	if err := p.drain(ctx); err != nil {
		return sample{}, fmt.Errorf("wait for the server to have the last ack: %w", err)
	}
	if !f.stalled {
		ended = time.Now()
	}

	var got sample
	if f.pace > 0 {
		got.ReceiptP50, got.ReceiptP99 = f.latencies(began, f.receiptAt)
		got.ArrivalP50, got.ArrivalP99 = f.latencies(began, f.arrivalAt)
		return got, nil
	}
	got.Rate, got.Lag = float64(f.sent)/ended.Sub(began).Seconds(), millis(ended.Sub(confirmed))
	if f.span >= steadySpan {
		got.LateRate = float64(int64(f.sent)-byHalfTime.Load()) / (ended.Sub(began) - f.span/2).Seconds()
	}
	return got, nil
}

// produce returns once every send is confirmed.
func (f *flow) produce(ctx context.Context, p pipe, began time.Time) error {
	var over atomic.Bool
	if f.pace == 0 {
		defer time.AfterFunc(f.span, func() { over.Store(true) }).Stop()
	}
	for ; !over.Load() && f.failed() == nil && ctx.Err() == nil; f.sent++ {
		if f.pace > 0 {
			if f.sent == len(f.receiptAt) {
				break
			}
			sleepUntil(f.due(began, f.sent))
		}
		if err := p.send(ctx, f.sent); err != nil {
			return fmt.Errorf("send message %d: %w", f.sent, err)
		}
	}
	if err := p.flush(ctx); err != nil {
		return fmt.Errorf("flush the producer: %w", err)
	}
	return f.await(ctx, "receipts", func() bool { return f.confirmed.Load() == int64(f.sent) })
}

func (f *flow) due(began time.Time, i int) time.Time { return began.Add(time.Duration(i) * f.pace) }

// latencies count from when each message was due, so a stall shows in every
// message that it held up. The first tenth warms up, and is left out.
func (f *flow) latencies(began time.Time, times []time.Time) (p50, p99 float64) {
	var waits []time.Duration
	for i := len(times) / 10; i < len(times); i++ {
		waits = append(waits, times[i].Sub(f.due(began, i)))
	}
	return percentiles(waits)
}

func percentiles(waits []time.Duration) (p50, p99 float64) {
	slices.Sort(waits)
	return millis(waits[len(waits)/2]), millis(waits[len(waits)*99/100])
}

// sleepUntil asks the kernel itself. Go's timers may be a millisecond late,
// which is more than the latencies that are measured.
func sleepUntil(due time.Time) {
	runtime.Gosched() // What the last send has readied must not wait behind this thread.
	for left := time.Until(due); left > 0; left = time.Until(due) {
		timeout := unix.NsecToTimeval(left.Nanoseconds())
		_, _ = unix.Select(0, nil, nil, nil, &timeout) // A signal only cuts it short.
	}
}
