package clientcmd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/spf13/cobra"

	"github.com/geminga-mq/geminga/internal/cli"
	"github.com/geminga-mq/geminga/internal/perf"
)

func newPerf(b *broker) *cobra.Command {
	cmd := cli.Group("perf", "Measure the rate and latency of a broker, Geminga or Pulsar")
	cmd.Long = `Measure the rate and latency of a broker that speaks Pulsar's protocol.

A run lasts until --count, --duration or an interrupt. Each second's figures go to
standard error, and those of the whole run to standard output. With --rate, latency
counts from when a message was due, so a stall shows in all that it holds up.`
	cmd.Example = "  geminga perf roundtrip trial --rate 1000 --batching=false --duration 30s"
	cmd.AddCommand(
		newPerfRun(b, "produce", "Send, and time the receipts", perf.Mode{Sends: true}),
		newPerfRun(b, "consume", "Receive and ack; latency is by the sender's clock", perf.Mode{Receives: true}),
		newPerfRun(b, "roundtrip", "Send and receive, on a subscription of the run's own", perf.Mode{Sends: true, Receives: true}))
	return cmd
}

func newPerfRun(b *broker, name, short string, mode perf.Mode) *cobra.Command {
	var (
		w          = perf.Workload{Size: 1024, Consumers: 1}
		from, kind = startChoice(), typeChoice()
		asJSON     bool
	)
	cmd := &cobra.Command{
		Use: name + " TOPIC", Short: short, Args: oneTopic,
		RunE: func(cmd *cobra.Command, args []string) error {
			w.Topic, w.From, w.Type = args[0], from.value(), kind.value()
			if err := w.Check(); err != nil {
				return cli.WithStatus(cli.BadUsage, err)
			}
			return b.withClient(cmd.Context(), func(ctx context.Context, client pulsar.Client) error {
				report, err := measure(ctx, client, mode, w, cmd.ErrOrStderr())
				if err != nil {
					err = fmt.Errorf("measure %s at %s: %w", w.Topic, b.url, err)
				}
				if asJSON && report != (perf.Report{}) {
					return errors.Join(err, json.NewEncoder(cmd.OutOrStdout()).Encode(report))
				}
				printReport(cmd.OutOrStdout(), report)
				return err
			})
		},
	}
	flags := cmd.Flags()
	flags.IntVar(&w.Topics, "topics", 1, "use so many topics, named TOPIC-0, TOPIC-1 and so on")
	flags.Int64VarP(&w.Count, "count", "n", 0, "stop after so many messages")
	flags.DurationVar(&w.Duration, "duration", 0, "stop after this time")
	flags.IntVar(&w.Window, "window", 4096, "messages that a producer may have unconfirmed, and a consumer prefetched")
	flags.BoolVar(&asJSON, "json", false, "print the result as JSON")
	if mode.Sends {
		flags.Float64Var(&w.Rate, "rate", 0, "messages a second over all topics; 0 is as fast as they go")
		flags.IntVar(&w.Size, "size", w.Size, "bytes in a message")
		flags.IntVar(&w.Keys, "keys", 0, "give the messages so many keys, in turn")
		flags.BoolVar(&w.Batching, "batching", true, "let the client gather messages for up to 10 ms")
	} else {
		flags.StringVarP(&w.Subscription, "subscription", "s", "perf", "the subscription's `NAME`")
		flags.Var(&from, "from", "where a new subscription starts")
	}
	if mode.Receives {
		flags.IntVar(&w.Consumers, "consumers", w.Consumers, "consumers of each topic")
		flags.Var(&kind, "type", "the subscription's type")
	}
	return cmd
}

func measure(ctx context.Context, client pulsar.Client, mode perf.Mode, w perf.Workload, progress io.Writer) (perf.Report, error) {
	run, err := await(ctx, func() (*perf.Run, error) { return perf.Prepare(client, mode, w) })
	if err != nil {
		return perf.Report{}, explain(err)
	}
	return run.Go(ctx, func(lap perf.Report) { printReport(progress, lap) })
}

func printReport(out io.Writer, report perf.Report) {
	for i, f := range []*perf.Figures{report.Sent, report.Received} {
		if f != nil {
			l := f.Latency
			fmt.Fprintf(out, "%-8s %9d in %5.1f s  %8.0f/s  %6.1f MB/s   ms: p50 %.2f  p90 %.2f  p99 %.2f  p99.9 %.2f  max %.2f\n",
				[]string{"sent", "received"}[i], f.Messages, f.Seconds, f.Rate, f.ByteRate/1e6, l.P50, l.P90, l.P99, l.P999, l.Max)
		}
	}
}
