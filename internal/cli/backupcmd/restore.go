package backupcmd

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/spf13/cobra"

	"github.com/geminga-mq/geminga/internal/archive"
	"github.com/geminga-mq/geminga/internal/backup"
	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/internal/node"
	"github.com/geminga-mq/geminga/persistence"
)

// NewRestore returns the restore command.
func NewRestore() *cobra.Command {
	var (
		file   string
		rename bool
	)
	cmd := &cobra.Command{
		Use: "restore FILE", Short: "Make a data directory of a backup, for a node or a new cluster", Args: cobra.ExactArgs(1),
		Long: `Make a node's data directory of a backup. The directory must be empty. Start that
node alone, or with any number of nodes whose directories are empty, to found a
cluster. Give this command the settings that the node will have. With - for FILE,
it reads the standard input.`,
		Example: "  geminga restore monday.backup --data-dir ./data\n  zstd -dc monday.backup.zst | geminga restore - --config n1.yaml",
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, err := config.Load(file, cmd.Flags())
			if err != nil {
				return err
			}
			return withInput(cmd, args[0], func(in io.Reader) error { return restore(cmd, cfg, rename, in) })
		},
	}
	cmd.Flags().StringVar(&file, "config", "", "read the node's settings from the YAML `FILE`")
	cmd.Flags().BoolVar(&rename, "rename", false, "give the cluster another cluster.name than the backup's, and have it replicate nothing")
	config.AddOfflineFlags(cmd.Flags())
	return cmd
}

func restore(cmd *cobra.Command, cfg config.Config, rename bool, in io.Reader) error {
	r, err := backup.Open(in)
	if err != nil {
		return err
	}
	var newName string
	switch same := r.Cluster == cfg.Cluster.Name; {
	case !same && !rename:
		return fmt.Errorf("the backup is of the cluster %q, and cluster.name is %q; set that in --config or GEMINGA_CLUSTER_NAME, or add --rename",
			r.Cluster, cfg.Cluster.Name)
	case same && rename:
		return fmt.Errorf("--rename wants a cluster.name other than the backup's %q; set one in --config or GEMINGA_CLUSTER_NAME", r.Cluster)
	case rename:
		newName = cfg.Cluster.Name
	}
	log := config.NewLogger(cfg.Log, cmd.ErrOrStderr())
	summary, err := r.Restore(cmd.Context(), backup.Target{
		Directory: persistence.Options{FS: vfs.Default, Dir: cfg.Node.DataDir, EngineMemory: node.EngineMemory(cfg.Node.Memory), Log: log},
		Archive: func(ctx context.Context, store *persistence.Store) (backup.PutObject, error) {
			restorer, err := archive.Restore(ctx, store, cfg, log)
			return restorer.Put, err
		},
		NewName: newName, Now: time.Now(),
	})
	if err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	fmt.Fprintf(out, "Restored %s.\n", describe(summary))
	if len(summary.Peers) > 0 && !rename {
		fmt.Fprintf(out, "It will replicate to %s as %q, so the original must be gone. For a trial, restore with --rename.\n",
			strings.Join(summary.Peers, ", "), r.Cluster)
	}
	if config.Clustered(cfg.Cluster) {
		fmt.Fprintf(out, "Start this node on %s, and its peers on empty directories.\n", cfg.Node.DataDir)
		fmt.Fprintln(out, "What is not archived is replicated once `geminga cluster status` lists all keepers.")
	} else {
		fmt.Fprintf(out, "Start a node on %s: alone, or with peers on empty directories to found a cluster.\n", cfg.Node.DataDir)
	}
	if kind := cfg.Archive.Kind; summary.Objects > 0 && (kind == config.ArchiveNone || kind == config.ArchiveCluster) {
		fmt.Fprintln(out, "The archived objects are on this disk alone until the node has moved them to its archive, and restored/ is gone from its directory.")
		if kind == config.ArchiveNone {
			fmt.Fprintln(out, "Set archive.kind before you start it.")
		}
	}
	return nil
}
