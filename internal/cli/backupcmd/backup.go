// Package backupcmd holds the commands that take, check and restore backups. It
// is a part of the command line and no API.
package backupcmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/geminga-mq/geminga/internal/backup"
	"github.com/geminga-mq/geminga/internal/cli"
	"github.com/geminga-mq/geminga/internal/cli/rest"
)

// standard, as a file's name, is the standard input or output.
const standard = "-"

// New returns the backup command. Its root must have the flag --admin-url.
func New() *cobra.Command {
	cmd := &cobra.Command{
		Use: "backup FILE", Short: "Save all that a running node or cluster holds", Args: cobra.ExactArgs(1),
		Long: `Save all that a running node or cluster holds, as of one moment, in a new file.
Any node will do, and it takes a superuser. The file gets its name only once it
is whole and checked. With - for FILE, the backup goes to the standard output.`,
		Example: "  geminga backup monday.backup\n  geminga backup - | zstd -o monday.backup.zst",
		RunE: func(cmd *cobra.Command, args []string) error {
			var summary backup.Summary
			take := func(out io.Writer) error {
				return rest.For(cmd).Download(cmd.Context(), http.MethodPost, "/api/v1/backup", func(in io.Reader) (err error) {
					summary, err = verify(cmd.Context(), io.TeeReader(in, out))
					return err
				})
			}
			var err error
			out := cmd.OutOrStdout()
			switch {
			case args[0] != standard:
				err = create(args[0], take)
			case isTerminal(out):
				err = cli.Usage("a backup is no text; name a file, or redirect the output")
			default:
				err, out = take(out), cmd.ErrOrStderr()
			}
			if err == nil {
				fmt.Fprintf(out, "Saved %s.\n", describe(summary))
			}
			return err
		},
	}
	cmd.AddCommand(&cobra.Command{
		Use: "verify FILE", Short: "Exit 0 only if a backup is whole and undamaged", Args: cobra.ExactArgs(1),
		Long: "Read a whole backup and check every byte. It needs no node. With - for FILE, it reads the standard input.",
		RunE: func(cmd *cobra.Command, args []string) error {
			return withInput(cmd, args[0], func(in io.Reader) error {
				summary, err := verify(cmd.Context(), in)
				if err == nil {
					fmt.Fprintf(cmd.OutOrStdout(), "Verified %s.\n", describe(summary))
				}
				return err
			})
		},
	})
	return cmd
}

func isTerminal(out io.Writer) bool {
	file, ok := out.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func verify(ctx context.Context, in io.Reader) (backup.Summary, error) {
	r, err := backup.Open(in)
	if err != nil {
		return backup.Summary{}, err
	}
	return r.Verify(ctx)
}

func withInput(cmd *cobra.Command, path string, read func(io.Reader) error) error {
	if path == standard {
		return read(cmd.InOrStdin())
	}
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return cli.WithStatus(cli.NotFound, err)
	}
	if err != nil {
		return err
	}
	defer file.Close()
	return read(file)
}

func describe(s backup.Summary) string {
	return fmt.Sprintf("cluster %q as of %s: %s, %s, %s, %s", s.Cluster, s.Taken.Format(time.RFC3339),
		english.Plural(s.Namespaces, "namespace", ""), english.Plural(s.Topics, "topic", ""),
		english.Plural(s.Objects, "archived object", ""), humanize.IBytes(uint64(s.Size)))
}
