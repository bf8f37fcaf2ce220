package clientcmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/spf13/cobra"

	"github.com/geminga-mq/geminga/internal/cli"
	"github.com/geminga-mq/geminga/internal/cli/rest"
	"github.com/geminga-mq/geminga/internal/sturdy"
)

// consumption is what the consume command was asked to do.
type consumption struct {
	topic, subscription string
	from                choice[pulsar.SubscriptionInitialPosition]
	kind                choice[pulsar.SubscriptionType]
	count               int
	raw                 bool
	decoder             decoder
}

func newConsume(b *broker) *cobra.Command {
	c := consumption{from: startChoice(), kind: typeChoice()}
	cmd := &cobra.Command{
		Use:   "consume TOPIC -s NAME",
		Short: "Print each message of a subscription on a line",
		Long: `Print each message of a subscription on a line, until interrupted or COUNT is reached.

A message is acknowledged once it is printed, so the next run continues after it.

A message with a schema is decoded by it, which --admin-url is asked for: Avro,
ProtobufNative and KeyValue become one line of JSON.`,
		Example: "  geminga consume orders -s billing --from earliest -n 10",
		Args:    oneTopic,
		RunE: func(cmd *cobra.Command, args []string) error {
			c.topic = args[0]
			switch {
			case c.subscription == "":
				return cli.Usage("no subscription; name one with -s NAME, and it is created if missing")
			case !cmd.Flags().Changed("count"):
				c.count = math.MaxInt
			case c.count < 1:
				return cli.Usage("--count is %d: want at least 1, or leave it out for no limit", c.count)
			}
			c.decoder = decoder{api: rest.For(cmd), warnings: cmd.ErrOrStderr()}
			err := c.run(cmd.Context(), b, cmd.OutOrStdout())
			if errors.Is(err, context.Canceled) {
				return nil
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&c.subscription, "subscription", "s", "", "the subscription's `NAME` (required)")
	flags.Var(&c.from, "from", "where a new subscription starts")
	flags.Var(&c.kind, "type", "the subscription's type")
	flags.IntVarP(&c.count, "count", "n", 0, "exit after `COUNT` messages")
	flags.BoolVar(&c.raw, "raw", false, "print payloads as they are, whatever their schema")
	return cmd
}

func (c *consumption) run(ctx context.Context, b *broker, out io.Writer) error {
	return b.withClient(ctx, func(ctx context.Context, client pulsar.Client) error {
		consumer, err := await(ctx, func() (pulsar.Consumer, error) { return client.Subscribe(c.options()) })
		if err == nil {
			err = printMessages(ctx, consumer, c.count, c.text, out)
		}
		if err != nil {
			return fmt.Errorf("consume %s at %s: %w", c.topic, b.url, explain(err))
		}
		return nil
	})
}

func (c *consumption) text(ctx context.Context, msg pulsar.Message) []byte {
	if c.raw {
		return msg.Payload()
	}
	return c.decoder.text(ctx, msg)
}

func (c *consumption) options() pulsar.ConsumerOptions {
	// What is fetched and not printed is withheld from other consumers meanwhile.
	prefetch := min(c.count, maxGroupMessages)
	return pulsar.ConsumerOptions{
		Topic:                       c.topic,
		SubscriptionName:            c.subscription,
		SubscriptionInitialPosition: c.from.value(),
		Type:                        c.kind.value(),
		ReceiverQueueSize:           prefetch,
		MessageChannel:              make(chan pulsar.ConsumerMessage, prefetch),
		ExpireTimeOfIncompleteChunk: sturdy.ChunkPatience,
		// The count may end inside a batch, and the next run must start there.
		EnableBatchIndexAcknowledgment: true,
		AckWithResponse:                true,
	}
}
