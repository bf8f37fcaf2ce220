// Package statecmd holds the commands that read and reset the state of keyed
// actors. It is a part of the command line and no API.
package statecmd

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"

	"github.com/spf13/cobra"

	"github.com/geminga-mq/geminga/internal/cli"
	"github.com/geminga-mq/geminga/internal/cli/rest"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/work"
)

// New returns the state command. Its root must have the flags of rest.AddFlags.
func New() *cobra.Command {
	cmd := cli.Group("state", "Read and reset the state of keyed actors")
	cmd.Long = cmd.Short + ". An ACTOR is name or tenant/namespace/name."
	cmd.AddCommand(newList(), newReset(), &cobra.Command{
		Use: "get ACTOR KEY", Short: "Print a key's committed state, timers and failures", Args: cobra.ExactArgs(2),
		RunE: onActor(get),
	}, &cobra.Command{
		Use: "export ACTOR", Short: "Print every key as a line of JSON", Args: cobra.ExactArgs(1),
		Long: `Print every key as a line of JSON, in no useful order. Each key's state is
committed, but while workers run the keys are of different moments.`,
		RunE: onActor(func(cmd *cobra.Command, path string, _ []string) error {
			out := encoder(cmd, "")
			return eachKey(cmd, path, func(k work.Key) error { return out.Encode(show(k)) })
		}),
	}, &cobra.Command{
		Use: "status ACTOR", Short: "Print an actor's inputs, and what its shards are doing or waiting for", Args: cobra.ExactArgs(1),
		RunE: onActor(func(cmd *cobra.Command, path string, _ []string) error {
			var status json.RawMessage
			if err := rest.For(cmd).Get(cmd.Context(), path, &status); err != nil {
				return err
			}
			return encoder(cmd, "  ").Encode(status)
		}),
	})
	return cmd
}

// onActor gives run the route of the actor that the first argument names.
func onActor(run func(cmd *cobra.Command, path string, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		path, err := work.Path(args[0])
		if err != nil {
			return cli.Usage("%v", err)
		}
		return run(cmd, path, args)
	}
}

func keyPath(actor, key string) string { return actor + "/state?key=" + url.QueryEscape(key) }

func get(cmd *cobra.Command, path string, args []string) error {
	var k work.Key
	if err := rest.For(cmd).Get(cmd.Context(), keyPath(path, args[1]), &k); err != nil {
		return err
	}
	if !k.HasState && len(k.Timers) == 0 && k.Cause == "" && k.Failures == 0 {
		return cli.WithStatus(cli.NotFound, fmt.Errorf("keyed actor %s has no key %q", args[0], args[1]))
	}
	return encoder(cmd, "  ").Encode(show(k))
}

func eachKey(cmd *cobra.Command, path string, visit func(work.Key) error) error {
	api := rest.For(cmd)
	for from := ""; ; {
		var page work.Page
		if err := api.Get(cmd.Context(), path+"/keys?from="+url.QueryEscape(from), &page); err != nil {
			return err
		}
		for _, k := range page.Keys {
			if err := visit(k); err != nil {
				return err
			}
		}
		if from = page.Next; from == "" {
			return nil
		}
	}
}

func newList() *cobra.Command {
	var (
		namespace string
		failing   bool
	)
	cmd := &cobra.Command{
		Use: "list [ACTOR]", Short: "Print an actor's keys, or a namespace's keyed actors", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return listActors(cmd, namespace, failing)
			}
			return onActor(func(cmd *cobra.Command, path string, _ []string) error {
				return eachKey(cmd, path, func(k work.Key) (err error) {
					if !failing || k.Failures > 0 || k.Cause != "" {
						_, err = fmt.Fprintln(cmd.OutOrStdout(), printable(k.Key))
					}
					return err
				})
			})(cmd, args)
		},
	}
	cmd.Flags().StringVar(&namespace, "namespace", names.Default.String(), "list the actors of this `tenant/namespace`")
	cmd.Flags().BoolVar(&failing, "failing", false, "only the keys that a failure holds")
	return cmd
}

func listActors(cmd *cobra.Command, namespace string, failing bool) error {
	ns, err := names.ParseNamespace(namespace)
	if err != nil {
		return cli.Usage("%v", err)
	}
	if failing {
		return cli.Usage("--failing lists keys; name an actor")
	}
	var actors []string
	if err := rest.For(cmd).Get(cmd.Context(), rest.Path("/api/v1/keyed", ns.Tenant, ns.Local), &actors); err != nil {
		return err
	}
	for _, actor := range actors {
		fmt.Fprintln(cmd.OutOrStdout(), actor)
	}
	return nil
}

func newReset() *cobra.Command {
	var (
		all   bool
		input string
	)
	cmd := &cobra.Command{
		Use: "reset ACTOR {KEY | --input TOPIC | --all}", Short: "Forget a key, an input or a whole actor", Args: cobra.RangeArgs(1, 2),
		Long: `With a KEY, forget its state, timers and failures; its waiting messages stay.

With --input, stop reading that topic and delete the actor's subscription to it.
What the actor has read from it and not yet handled becomes dead letters.

With --all, delete the actor: its state, its timers, its subscriptions, and emits
that have not yet left. A worker that runs creates it anew, and it then reads
whatever its inputs still store, and emits for all of that again.`,
		RunE: onActor(func(cmd *cobra.Command, path string, args []string) error {
			switch byKey, byInput := len(args) == 2, input != ""; {
			case byKey && !byInput && !all:
				path = keyPath(path, args[1])
			case byInput && !byKey && !all:
				path += "/inputs?topic=" + url.QueryEscape(input)
			case !all || byKey || byInput:
				return cli.Usage("say what to reset: one of a KEY, --input TOPIC and --all")
			}
			return rest.For(cmd).Call(cmd.Context(), http.MethodDelete, path, nil, nil)
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "delete the actor and all its state")
	cmd.Flags().StringVar(&input, "input", "", "remove this `topic` from the actor's inputs")
	return cmd
}
