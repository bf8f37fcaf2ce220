package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/geminga-mq/geminga/internal/version"
)

// signalEcho is how long a repeated signal still counts as the first. Wrappers
// such as timeout(1) signal both the process and its group.
const signalEcho = 100 * time.Millisecond

// Run executes root as the whole program and returns its exit status. SIGINT or
// SIGTERM cancels the command's context; a second one kills the process.
func Run(root *cobra.Command) int {
	ctx, restoreSignals := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer restoreSignals()
	context.AfterFunc(ctx, func() { time.AfterFunc(signalEcho, restoreSignals) })

	root.Version = version.String()
	root.SetVersionTemplate("{{.Name}} {{.Version}}\n")
	root.SilenceUsage = true
	root.SetErrPrefix(root.Name() + ":")
	if err := root.ExecuteContext(ctx); err != nil {
		return 1
	}
	return 0
}
