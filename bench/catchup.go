package main

import (
	"context"
	"fmt"
	"os/exec"
	"sync/atomic"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"golang.org/x/sync/errgroup"
)

const (
	// backlogMessages of backlogSize bytes are the backlog at a scale of 1.
	backlogMessages = 10_000_000
	backlogSize     = 1000
	// aloneTime is how long sends are timed before the reader starts, and again after.
	aloneTime = 4 * time.Second
)

// A catchUp is a backlog on disk, and a producer that sends as fast as it can.
// That has a topic of its own with no subscription, so that its data does not pile up.
type catchUp struct {
	*subject
	load           *workload
	sender, reader pulsar.Client
}

func runCatchUp(ctx context.Context, o options) error {
	count := int(o.scale * backlogMessages)
	if count < 2 {
		return fmt.Errorf("-scale %g leaves no backlog: give more", o.scale)
	}
	load, err := newWorkload(backlogSize, count, loadWindow)
	if err != nil {
		return err
	}
	return onSubject(ctx, o, (&catchUp{load: load}).run)
}

func (c *catchUp) run(ctx context.Context, s *subject) (err error) {
	c.subject = s
	if c.sender, err = s.connect(); err != nil {
		return err
	}
	if c.reader, err = s.connect(); err != nil {
		return err
	}
	if err := s.subscribe(ctx, "backlog"); err != nil {
		return err
	}
	if _, err := s.phase("build the backlog", func() (int, error) { return fill(ctx, c.sender, "backlog", true, whole(c.load)) }); err != nil {
		return err
	}
	before, err := c.sendAlone(ctx)
	if err != nil {
		return err
	}
	if err := uncache(ctx, s.sites[0].dir); err != nil {
		return err
	}
	consumer, err := attach(c.reader, "backlog", pulsar.Exclusive)
	if err != nil {
		return err
	}
	// The last quarter is read with no sends, for the cost of reading by itself.
	most, started := c.load.count*3/4, time.Now()
	beside, err := s.phase("send beside the reader", func() (int, error) {
		return c.sendDuring(ctx, func(ctx context.Context) error { return c.read(ctx, consumer, 0, most) })
	})
	if err != nil {
		return err
	}
	reading := float64(most) / time.Since(started).Seconds()
	if _, err := s.phase("read alone", func() (int, error) { return c.load.count - most, c.read(ctx, consumer, most, c.load.count) }); err != nil {
		return err
	}
	after, err := c.sendAlone(ctx)
	if err != nil {
		return err
	}
	fmt.Printf("sends keep %.0f%% of their rate alone, while the reader gets %.0f messages a second\n", 100*beside/((before+after)/2), reading)
	return nil
}

func (c *catchUp) sendAlone(ctx context.Context) (perSecond float64, err error) {
	return c.phase("send alone", func() (int, error) {
		return c.sendDuring(ctx, func(ctx context.Context) error { return sleep(ctx, aloneTime) })
	})
}

// sendDuring returns how many sends were made, and confirmed, while other ran.
func (c *catchUp) sendDuring(ctx context.Context, other func(context.Context) error) (sent int, err error) {
	var over atomic.Bool
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error {
		defer over.Store(true)
		return other(ctx)
	})
	both.Go(func() (err error) {
		sent, err = fill(ctx, c.sender, "live", true, func(i int) *pulsar.ProducerMessage {
			if over.Load() {
				return nil
			}
			return &pulsar.ProducerMessage{Payload: c.load.message(i)}
		})
		return err
	})
	err = both.Wait()
	return sent, err
}

func (c *catchUp) read(ctx context.Context, consumer pulsar.Consumer, from, end int) (err error) {
	for i := from; i < end && err == nil; i++ {
		err = expect(ctx, consumer, c.load, i, true)
	}
	return err
}

// uncache has the kernel forget the node's files of values, or a machine with
// much memory would never read the backlog from its disk.
func uncache(ctx context.Context, dir string) error {
	// A file may be compacted away meanwhile, which fails its dd and not find.
	out, err := exec.CommandContext(ctx, "find", dir, "-ignore_readdir_race", "-name", "*.blob",
		"-exec", "dd", "if={}", "iflag=nocache", "count=0", "status=none", ";").CombinedOutput()
	if err != nil {
		return fmt.Errorf("drop the backlog from the page cache, with GNU find and dd: %w: %s", err, out)
	}
	return nil
}
