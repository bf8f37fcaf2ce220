package clustercmd

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/internal/node"
)

func newRecover() *cobra.Command {
	var (
		file string
		yes  bool
	)
	cmd := &cobra.Command{
		Use: "recover", Short: "Rebuild from one stopped node, once a majority is lost for good", Args: cobra.NoArgs,
		Long: `Turn a stopped member's data directory into that of a single node. It says what
may be lost, and asks first. The node can then run alone, or found a new cluster
with nodes whose directories are empty.`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := config.Load(file, cmd.Flags())
			if err != nil {
				return err
			}
			out := cmd.OutOrStdout()
			done, err := node.Recover(cfg, config.NewLogger(cfg.Log, cmd.ErrOrStderr()), func(s node.Salvage) bool {
				warn(out, s)
				if yes {
					return true
				}
				fmt.Fprint(out, `Type "yes" to go on: `)
				answer, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n')
				return strings.TrimSpace(answer) == "yes"
			})
			if err == nil && !done {
				return errors.New("nothing was changed")
			}
			return report(cmd, err, "%s is now a single node's. Start it alone, or among the founders of a new cluster.", cfg.Node.DataDir)
		},
	}
	cmd.Flags().StringVar(&file, "config", "", "read the node's settings from the YAML `FILE`")
	cmd.Flags().BoolVar(&yes, "yes", false, "do not ask")
	config.AddOfflineFlags(cmd.Flags())
	return cmd
}

func warn(out io.Writer, s node.Salvage) {
	fmt.Fprintf(out, "Bundles that node %s has a copy of: %d. These may be lost:\n", s.Node, s.Kept)
	fmt.Fprintln(out, "  - the sends, acks and changes of about its last second in the cluster, and all since")
	for _, bundle := range s.Lost {
		fmt.Fprintf(out, "  - every message and subscription in %s, of which it has no copy\n", bundle)
	}
	if s.Damage != nil {
		fmt.Fprintf(out, "  - whatever is in %s, which is damaged. Recover from another node, if one is left\n", s.Damage.File)
	}
	if s.Archived > 0 {
		fmt.Fprintf(out, "  - with archive.kind cluster, EVERY archived ledger: %s. To keep them, restore a backup instead\n", humanize.IBytes(uint64(s.Archived)))
		fmt.Fprintln(out, "Whatever the kind, the node archives nothing until you run `geminga admin archive adopt`.")
	}
	fmt.Fprintln(out, "The other nodes' directories can never join it again. If a majority can be started, do that instead.")
}
