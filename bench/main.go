package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"time"
)

type options struct {
	size, count, window int
	rounds              int
	limit               time.Duration
	batching            bool
	systems             string
	geminga, natsServer string
}

func main() {
	var o options
	flag.IntVar(&o.size, "size", 1024, "bytes in a message")
	flag.IntVar(&o.count, "count", 300_000, "messages in a round")
	flag.IntVar(&o.window, "window", 4096, "messages that the producer may have unconfirmed, and the consumer prefetched")
	flag.IntVar(&o.rounds, "rounds", 5, "rounds for each system")
	flag.DurationVar(&o.limit, "timeout", 5*time.Minute, "time limit of one round of one system")
	flag.BoolVar(&o.batching, "batching", true, "let Pulsar's client batch, as it does by default")
	flag.StringVar(&o.systems, "systems", "geminga,jetstream", "systems to measure; ratios compare the first with each other one")
	flag.StringVar(&o.geminga, "geminga", "../bin/geminga-node", "path of geminga-node")
	flag.StringVar(&o.natsServer, "nats-server", "../bin/nats-server", "path of nats-server")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options) error {
	if o.rounds < 1 {
		return fmt.Errorf("-rounds %d: give at least 1", o.rounds)
	}
	load, err := newWorkload(o.size, o.count, o.window)
	if err != nil {
		return err
	}
	known := map[string]system{
		"geminga":   geminga{binary: o.geminga, batching: o.batching},
		"jetstream": jetStream{binary: o.natsServer},
	}
	var all []series
	for name := range strings.SplitSeq(o.systems, ",") {
		if known[name] == nil {
			return fmt.Errorf("-systems: %q is unknown; choose from geminga and jetstream", name)
		}
		all = append(all, series{name: name})
	}

	fmt.Printf("%d messages of %d bytes, window %d, Pulsar batching %v; %s/%s, %d CPUs\n",
		o.count, o.size, o.window, o.batching, runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	for round := range o.rounds {
		for turn := range all {
			s := &all[(round+turn)%len(all)]
			got, err := measure(ctx, known[s.name], load, o.limit)
			if err != nil {
				return fmt.Errorf("round %d of %s: %w", round+1, s.name, err)
			}
			s.samples = append(s.samples, got)
			fmt.Fprintf(os.Stderr, "round %d, %s: %.0f messages/s\n", round+1, s.name, got.rate)
		}
	}
	return writeTable(os.Stdout, all)
}
