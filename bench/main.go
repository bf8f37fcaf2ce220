package main

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"
)

type options struct {
	rounds, window int
	limit, span    time.Duration

	cases, systems              string
	json, chart, from, profiles string

	trial, memory        string
	size, nodes, bundles int
	batching             bool
	scale                float64

	geminga, natsServer, rabbitMQ string
}

// solo are the trials that start their own servers.
var solo = map[string]func(context.Context, options) error{
	"transactions": runTransactions,
	"hoard":        runHoard,
	"catch-up":     runCatchUp,
}

func main() {
	var o options
	flag.IntVar(&o.rounds, "rounds", 3, "rounds for each system, or of a trial")
	flag.IntVar(&o.window, "window", 4096, "messages that the producers may have unconfirmed, and a consumer prefetched")
	flag.DurationVar(&o.span, "span", 3*time.Second, "how long one measurement sends; latency and stalled take 2 spans, and steady 20")
	flag.DurationVar(&o.limit, "timeout", 5*time.Minute, "time limit of one round of one system, or of a whole trial")

	flag.StringVar(&o.cases, "cases", defaultCases, "what to compare; there are also steady and footprint, and parts such as node-1k and cluster-100")
	flag.StringVar(&o.systems, "systems", "", "measure only these, such as geminga,jetstream")
	flag.StringVar(&o.json, "json", "", "`file` for every round's figures")
	flag.StringVar(&o.chart, "chart", "", "`file` for a chart of the rates, in SVG")
	flag.StringVar(&o.from, "from", "", "measure nothing, and take the figures from these JSON `files`")
	flag.StringVar(&o.profiles, "profiles", "", "`directory` for profiles of the first Geminga node's CPU and allocations")

	flag.StringVar(&o.trial, "trial", "", fmt.Sprint("in place of the comparison, measure Geminga alone: one of ", trialNames()))
	flag.IntVar(&o.size, "size", 1024, "bytes in a trial's messages")
	flag.IntVar(&o.nodes, "nodes", 1, "nodes in the trial transactions, 1 or 3")
	flag.IntVar(&o.bundles, "bundles", 1000, "bundles of the trial idle")
	flag.Float64Var(&o.scale, "scale", 1, "multiplies what the trials hoard and catch-up load")
	flag.StringVar(&o.memory, "memory", "", "node.memory in the trials hoard and catch-up, if not its default")
	flag.BoolVar(&o.batching, "batching", true, "let a trial's client batch, as it does by default")

	flag.StringVar(&o.geminga, "geminga", "bin/geminga-node", "path of geminga-node")
	flag.StringVar(&o.natsServer, "nats-server", "bin/nats-server", "path of nats-server")
	flag.StringVar(&o.rabbitMQ, "rabbitmq", "rabbitmq-server", "path of rabbitmq-server, which is skipped if absent")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func trialNames() []string {
	return append(slices.Sorted(maps.Keys(trials)), slices.Sorted(maps.Keys(solo))...)
}

func run(ctx context.Context, o options) error {
	switch {
	case o.rounds < 1 || o.bundles < 1 || o.window < 1 || o.span <= 0:
		return fmt.Errorf("-rounds %d, -bundles %d, -window %d, -span %v: give more than 0", o.rounds, o.bundles, o.window, o.span)
	case o.nodes != 1 && o.nodes != clusterSize:
		return fmt.Errorf("-nodes %d: give 1 or %d", o.nodes, clusterSize)
	case o.from != "":
		return replay(o)
	case o.trial == "":
		return compare(ctx, o)
	case solo[o.trial] != nil:
		return solo[o.trial](ctx, o)
	case trials[o.trial] != nil:
		return runTrial(ctx, o)
	}
	return checkNames("-trial", o.trial, trialNames())
}
