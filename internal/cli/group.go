package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// Group returns a command that only holds others. Left to itself, Cobra answers a
// mistyped verb with help and success.
func Group(name, short string) *cobra.Command {
	return &cobra.Command{
		Use: name, Short: short, SuggestionsMinimumDistance: 2, DisableFlagsInUseLine: true,
		FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true},
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return cmd.Help()
			}
			hint := fmt.Sprintf("%q lists those that it has", cmd.CommandPath()+" --help")
			if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
				hint = "did you mean " + strings.Join(near[:min(len(near), 3)], " or ") + "?"
			}
			return Usage("%s has no command %q; %s", name, args[0], hint)
		},
	}
}
