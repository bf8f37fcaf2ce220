package main

import (
	"context"
	"errors"
	"os/exec"
	"time"

	"golang.org/x/sync/errgroup"
)

// idleTime lets a server finish starting before its memory is read.
const idleTime = 2 * time.Second

// A system is a broker and its client library.
type system interface {
	// command returns the server's command line, and the path on its HTTP port
	// that answers 200 once it serves.
	command(at site) (cmd *exec.Cmd, readyPath string, err error)
	// connect readies a producer and a consumer, before the clock starts.
	connect(ctx context.Context, at site, load *workload) (pipe, error)
}

// A pipe is a producer and a consumer of one topic. The first two methods run
// at the same time.
type pipe interface {
	// produce returns once the server has confirmed every message.
	produce(ctx context.Context) error
	// consume checks and acks every message, and returns once the server has
	// the last ack.
	consume(ctx context.Context) error
	close()
}

// A sample is what one round of one system measured.
type sample struct {
	ready         time.Duration
	idleBytes     int64
	rate          float64 // messages per second
	cpuPerMessage float64 // seconds
}

func measure(ctx context.Context, sys system, load *workload, o options) (sample, error) {
	ctx, cancel := context.WithTimeout(ctx, o.limit)
	defer cancel()
	f, err := startFleet(ctx, sys, o.nodes)
	if err != nil {
		return sample{}, err
	}
	time.Sleep(idleTime)
	idleBytes, memoryErr := total(f, (*server).residentBytes)
	elapsed, transferErr := transfer(ctx, sys, f.sites[0], load)
	cpu, err := f.end(errors.Join(memoryErr, transferErr))
	if err != nil {
		return sample{}, err
	}
	return sample{
		ready:         f.servers[0].ready,
		idleBytes:     idleBytes,
		rate:          float64(load.count) / elapsed.Seconds(),
		cpuPerMessage: cpu.Seconds() / float64(load.count),
	}, nil
}

// transfer times the passage of the whole workload through a server.
func transfer(ctx context.Context, sys system, at site, load *workload) (time.Duration, error) {
	p, err := sys.connect(ctx, at, load)
	if err != nil {
		return 0, err
	}
	defer p.close()

	group, ctx := errgroup.WithContext(ctx)
	started := time.Now()
	group.Go(func() error { return p.produce(ctx) })
	group.Go(func() error { return p.consume(ctx) })
	err = group.Wait()
	return time.Since(started), err
}

// poll asks every millisecond until done reports true or fails.
func poll(ctx context.Context, done func() (bool, error)) error {
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Millisecond):
		}
	}
}
