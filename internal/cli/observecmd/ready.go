package observecmd

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/geminga-mq/geminga/internal/cli/rest"
)

// NewReady returns the ready command, which is the health check of an image that
// has no other program. Its root must have the flag --admin-url.
func NewReady() *cobra.Command {
	return &cobra.Command{
		Use: "ready", Short: "Exit 0 only if the node can serve clients", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := rest.For(cmd).Get(cmd.Context(), "/readyz", nil); err != nil {
				return err
			}
			fmt.Fprintln(cmd.OutOrStdout(), "ready")
			return nil
		},
	}
}
