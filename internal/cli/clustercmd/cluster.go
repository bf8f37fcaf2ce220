// Package clustercmd holds the commands that run and look after a cluster. It is
// a part of the command line and no API.
package clustercmd

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/geminga-mq/geminga/internal/admin"
	"github.com/geminga-mq/geminga/internal/cli"
	"github.com/geminga-mq/geminga/internal/cli/rest"
	"github.com/geminga-mq/geminga/internal/sleep"
)

const pollInterval = 250 * time.Millisecond

// New returns the cluster command. Its root must have the flag --admin-url.
func New() *cobra.Command {
	cmd := cli.Group("cluster", "Look after a cluster")
	cmd.AddCommand(newStatus(), newDrain(), newRecover(), &cobra.Command{
		Use: "remove NODE", Short: "Take a drained or dead node out of the cluster for good", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return report(cmd, rest.For(cmd).Call(cmd.Context(), http.MethodDelete, nodePath(args[0]), nil, nil),
				"%s is removed; stop it if it runs", args[0])
		},
	}, &cobra.Command{
		Use: "safe-to-stop NODE", Short: "Exit 0 only if the cluster can do without a node", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return report(cmd, rest.For(cmd).Call(cmd.Context(), http.MethodGet, nodePath(args[0])+"/safe-to-stop", nil, nil),
				"%s is safe to stop", args[0])
		},
	})
	return cmd
}

func nodePath(name string) string { return rest.Path("/api/v1/cluster/nodes", name) }

func report(cmd *cobra.Command, err error, format string, args ...any) error {
	if err == nil {
		fmt.Fprintf(cmd.OutOrStdout(), format+"\n", args...)
	}
	return err
}

func newDrain() *cobra.Command {
	var undo bool
	cmd := &cobra.Command{
		Use: "drain NODE", Short: "Move a node's bundles and copies to others, and wait for that", Args: cobra.ExactArgs(1),
		Long: `Move a node's bundles to others, and its copies too if enough nodes are left to
take them. The node stays drained, across restarts, until --undo or its removal.
Interrupting the command does not stop the drain.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			api, name := rest.For(cmd), args[0]
			if undo {
				return report(cmd, api.Call(cmd.Context(), http.MethodDelete, nodePath(name)+"/drain", nil, nil), "%s takes bundles again", name)
			}
			if err := api.Call(cmd.Context(), http.MethodPut, nodePath(name)+"/drain", nil, nil); err != nil {
				return err
			}
			kept, err := awaitDrained(cmd.Context(), api, name)
			if kept > 0 {
				return report(cmd, err, "%s owns no bundle; it keeps %d copies, since no other node is free to take them", name, kept)
			}
			return report(cmd, err, "%s is drained", name)
		},
	}
	cmd.Flags().BoolVar(&undo, "undo", false, "let the node take bundles again")
	return cmd
}

// awaitDrained returns how many copies have to stay on the node.
func awaitDrained(ctx context.Context, api *rest.Client, name string) (kept int, err error) {
	for {
		view, err := viewOf(ctx, api)
		if err != nil {
			return 0, err
		}
		if kept, done := drained(view, name); done {
			return kept, nil
		}
		if !sleep.For(ctx, pollInterval) {
			return 0, fmt.Errorf("%s is still draining: %w", name, ctx.Err())
		}
	}
}

func drained(view admin.ClusterView, name string) (kept int, done bool) {
	for _, b := range view.Bundles {
		if b.Owner == name || b.Owner == "" {
			return 0, false
		}
		if !slices.Contains(b.Keepers, name) {
			continue
		}
		takers := 0
		for _, n := range view.Nodes {
			if n.Alive && !n.Draining {
				takers++
			}
		}
		if takers >= view.Replicas {
			return 0, false
		}
		kept++
	}
	return kept, true
}
