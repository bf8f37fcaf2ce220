package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/geminga-mq/geminga/internal/cli"
	"github.com/geminga-mq/geminga/internal/cli/admincmd"
	"github.com/geminga-mq/geminga/internal/cli/backupcmd"
	"github.com/geminga-mq/geminga/internal/cli/clientcmd"
	"github.com/geminga-mq/geminga/internal/cli/clustercmd"
	"github.com/geminga-mq/geminga/internal/cli/dlqcmd"
	"github.com/geminga-mq/geminga/internal/cli/importcmd"
	"github.com/geminga-mq/geminga/internal/cli/nodecmd"
	"github.com/geminga-mq/geminga/internal/cli/observecmd"
	"github.com/geminga-mq/geminga/internal/cli/statecmd"
	"github.com/geminga-mq/geminga/internal/cli/tokencmd"
)

func main() {
	root := newRoot()
	root.SetArgs(admincmd.Respell(root, os.Args[1:]))
	os.Exit(cli.Run(root))
}

func newRoot() *cobra.Command {
	root := &cobra.Command{Use: "geminga", Short: "Geminga is a Pulsar-compatible message broker"}
	root.AddCommand(nodecmd.New("node"), tokencmd.New(), clustercmd.New(), clustercmd.NewDev(), admincmd.New(), statecmd.New(), dlqcmd.New())
	root.AddCommand(observecmd.NewExplain(), observecmd.NewTop(), observecmd.NewReady(), importcmd.New())
	root.AddCommand(backupcmd.New(), backupcmd.NewRestore())
	clientcmd.AddTo(root)
	return root
}
