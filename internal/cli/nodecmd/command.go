package nodecmd

import (
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/internal/identity"
)

// New returns the node command under the given name.
func New(name string) *cobra.Command {
	var (
		file  string
		check bool
	)
	cmd := &cobra.Command{
		Use:   name,
		Short: "Run a broker node",
		Long: `Run a broker node until SIGINT or SIGTERM.

Flags override variables such as GEMINGA_LISTEN_HTTP, which override the file.`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("unexpected argument %q; name a settings file with --config", args[0])
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := config.Load(file, cmd.Flags())
			if err == nil {
				err = config.CheckBalancer(cfg.Cluster)
			}
			if err != nil {
				return err
			}
			if check {
				if err := checkFiles(cfg); err != nil {
					return err
				}
				return config.WriteYAML(cfg, cmd.OutOrStdout())
			}
			limitMemory(cfg.Node.Memory)
			return serve(cmd.Context(), cfg)
		},
	}
	cmd.Flags().StringVar(&file, "config", "", "read settings from the YAML `FILE`")
	cmd.Flags().BoolVar(&check, "check", false, "validate the settings, print them without secrets and exit")
	config.AddFlags(cmd.Flags())
	return cmd
}

// checkFiles reads the secrets, keys and certificates as a start would.
func checkFiles(cfg config.Config) error {
	if config.Clustered(cfg.Cluster) || cfg.Cluster.SecretFile != "" {
		if _, err := config.ReadSecrets(cfg.Cluster); err != nil {
			return err
		}
	}
	_, err := identity.Load(cfg.TLS, cfg.Auth, slog.New(slog.DiscardHandler))
	return err
}
