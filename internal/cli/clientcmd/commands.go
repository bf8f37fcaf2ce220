package clientcmd

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/geminga-mq/geminga/internal/cli"
	"github.com/geminga-mq/geminga/internal/cli/rest"
)

// AddTo gives root the client commands and the global flags that locate a broker.
func AddTo(root *cobra.Command) {
	b := &broker{root: root}
	flags := root.PersistentFlags()
	flags.StringVar(&b.url, "url", cmp.Or(os.Getenv("GEMINGA_URL"), "pulsar://127.0.0.1:6650"),
		"the broker's Pulsar `URL`; also GEMINGA_URL")
	rest.AddFlags(root)
	root.AddCommand(newProduce(b), newConsume(b), newPerf(b))
}

func oneTopic(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) != 1:
		return fmt.Errorf("want one topic, got %d arguments; usage: %s", len(args), cmd.UseLine())
	case args[0] == "":
		return errors.New("the topic is empty; want a name such as orders")
	}
	return nil
}

// explain adds to the refusals of which the client keeps only the code.
func explain(err error) error {
	if denied(err) {
		return err
	}
	// After retries, the last line is the cause.
	text := err.Error()
	switch last := text[strings.LastIndexByte(text, '\n')+1:]; {
	case last == "TopicNotFound":
		return cli.WithStatus(cli.NotFound, fmt.Errorf("%w: the topic or its namespace does not exist; create it first", err))
	case last == "connection error":
		return cli.WithStatus(cli.Unavailable, fmt.Errorf("%w: the broker did not let the client in; check that --url has the right scheme and port, and see the broker's log", err))
	case last == "AuthorizationError":
		return cli.WithStatus(cli.Denied, fmt.Errorf("%w: the role has no grant for this; ask an admin of the tenant", err))
	case strings.HasPrefix(last, "server error: AuthorizationError"):
		return cli.WithStatus(cli.Denied, err)
	case strings.HasPrefix(last, "server error: TopicNotFound"):
		return cli.WithStatus(cli.NotFound, err)
	case last == "InvalidTopicName":
		return cli.WithStatus(cli.BadUsage, fmt.Errorf("%w: write it as topic, tenant/namespace/topic or persistent://tenant/namespace/topic", err))
	}
	return err
}
