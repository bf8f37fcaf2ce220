package main

import (
	"io"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/cli"
)

func TestAWrongCommandLineIsBadUsage(t *testing.T) {
	lines := []string{"dev --nodes 0", "dlq list a/b/c", "dlq redrive a/b"}
	var mistype func(*cobra.Command)
	mistype = func(cmd *cobra.Command) {
		// The argument of backup is a file's name.
		if cmd.HasSubCommands() && cmd.Name() != "backup" {
			lines = append(lines, strings.TrimPrefix(cmd.CommandPath(), "geminga")+" mistyped")
		}
		for _, child := range cmd.Commands() {
			mistype(child)
		}
	}
	mistype(newRoot())
	for _, line := range lines {
		root := newRoot()
		root.SetOut(io.Discard)
		root.SetErr(io.Discard)
		root.SetArgs(strings.Fields(line))
		require.Equal(t, cli.BadUsage, cli.Execute(t.Context(), root), line)
	}
}
