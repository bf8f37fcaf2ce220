package clientcmd

import (
	"context"
	"fmt"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/spf13/cobra"

	"github.com/geminga-mq/geminga/internal/sturdy"
)

func newProduce(b *broker) *cobra.Command {
	var key string
	cmd := &cobra.Command{
		Use:   "produce TOPIC",
		Short: "Send each line of standard input as a message",
		Long: `Send each line of standard input as a message, without its line ending.

The exit status is 0 only when the broker has confirmed every line.`,
		Example: "  echo hello | geminga produce orders",
		Args:    oneTopic,
		RunE: func(cmd *cobra.Command, args []string) error {
			topic := args[0]
			return b.withClient(cmd.Context(), func(ctx context.Context, client pulsar.Client) error {
				producer, err := await(ctx, func() (pulsar.Producer, error) {
					return sturdy.CreateProducer(client, pulsar.ProducerOptions{
						Topic:              topic,
						MaxPendingMessages: maxPendingLines,
						SendTimeout:        -1, // it misses what is queued during a reconnect; a sender keeps its own
					})
				})
				if err == nil {
					err = sendLines(ctx, producer, key, cmd.InOrStdin())
				}
				if err != nil {
					return fmt.Errorf("produce to %s at %s: %w", topic, b.url, explain(err))
				}
				return nil
			})
		},
	}
	cmd.Flags().StringVarP(&key, "key", "k", "", "give every message this `KEY`")
	return cmd
}
