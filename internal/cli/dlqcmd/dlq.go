// Package dlqcmd is `geminga dlq`. It is a part of the command line and no API.
package dlqcmd

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/geminga-mq/geminga/internal/admin"
	"github.com/geminga-mq/geminga/internal/cli"
	"github.com/geminga-mq/geminga/internal/cli/rest"
	"github.com/geminga-mq/geminga/internal/dlq"
	"github.com/geminga-mq/geminga/internal/names"
)

// New returns the command.
func New() *cobra.Command {
	cmd := cli.Group("dlq", "List dead letters, and send them back")
	cmd.AddCommand(newList(), newRedrive())
	return cmd
}

func newList() *cobra.Command {
	return &cobra.Command{
		Use: "list [NAMESPACE]", Short: "List a namespace's dead-letter topics, and how many letters wait in each", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ns, err := names.ParseNamespace(append(args, names.Default.String())[0])
			if err != nil {
				return cli.WithStatus(cli.BadUsage, err)
			}
			var all []string
			api := rest.For(cmd)
			if err := api.Get(cmd.Context(), rest.Path("/admin/v2/persistent", ns.Tenant, ns.Local), &all); err != nil {
				return err
			}
			w := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			fmt.Fprintln(w, "TOPIC\tWAITING")
			for _, name := range all {
				if topic, err := names.ParseTopic(name); err == nil && topic.HoldsDeadLetters() {
					count, err := waiting(cmd.Context(), api, topic)
					if err != nil {
						return err
					}
					fmt.Fprintf(w, "%s\t%d\n", name, count)
				}
			}
			return w.Flush()
		},
	}
}

// waiting counts the entries that a redrive would send.
func waiting(ctx context.Context, api *rest.Client, topic names.Topic) (int, error) {
	path := rest.Path("/admin/v2/"+string(topic.Domain), topic.Namespace.Tenant, topic.Namespace.Local, topic.Local)
	var stats struct {
		Subscriptions map[string]struct{ MsgBacklog int }
	}
	if err := api.Get(ctx, path+"/stats", &stats); err != nil {
		return 0, err
	}
	if kept, ok := stats.Subscriptions[names.DeadLetterSubscription]; ok {
		return kept.MsgBacklog, nil
	}
	// A client's own dead-letter topic gets the subscription at its first redrive.
	var stored struct{ NumberOfEntries int }
	err := api.Get(ctx, path+"/internalStats", &stored)
	return stored.NumberOfEntries, err
}

func newRedrive() *cobra.Command {
	var order admin.Redrive
	cmd := &cobra.Command{
		Use: "redrive DEAD-LETTER-TOPIC", Short: "Send dead letters back to the topics that they came from", Args: cobra.ExactArgs(1),
		Long: "Send the letters that wait now back to the topics that they came from, once each and the oldest first.\n" +
			"Every subscription of such a topic gets them again.",
		Example: "  geminga dlq redrive orders-billing-DLQ",
		RunE: func(cmd *cobra.Command, args []string) error {
			topic, err := names.ParseTopic(args[0])
			if err != nil {
				return cli.WithStatus(cli.BadUsage, err)
			}
			if order.Limit < 1 && cmd.Flags().Changed("count") {
				return cli.Usage("--count is %d; give a number above 0", order.Limit)
			}
			// Letters that fail again meanwhile must not go round for ever.
			api := rest.For(cmd)
			total, err := waiting(cmd.Context(), api, topic)
			order.Topic, total = topic.String(), min(total, cmp.Or(order.Limit, total))
			sent := 0
			for step := (dlq.Redriven{More: true}); err == nil && step.More && sent < total; {
				if sent > 0 {
					fmt.Fprintf(cmd.ErrOrStderr(), "%d of %d\n", sent, total)
				}
				order.Limit, step = total-sent, dlq.Redriven{}
				err = api.Call(cmd.Context(), http.MethodPost, "/api/v1/dlq/redrive", order, &step)
				sent += step.Redriven
			}
			if err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "redriven: %d\n", sent)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&order.To, "to", "", "send them to this topic instead")
	cmd.Flags().IntVarP(&order.Limit, "count", "n", 0, "send at most so many")
	return cmd
}
