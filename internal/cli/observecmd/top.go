package observecmd

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"golang.org/x/term"

	"github.com/geminga-mq/geminga/internal/cli"
	"github.com/geminga-mq/geminga/internal/cli/rest"
	"github.com/geminga-mq/geminga/internal/sleep"
)

const (
	minInterval = 100 * time.Millisecond
	maxRows     = 1000
	plainRows   = 10
	// furniture is the lines of a frame that are not rows of its three tables.
	furniture = 10

	// The second screen keeps what the terminal showed before. Long lines are cut off.
	enterScreen = "\x1b[?1049h\x1b[?25l\x1b[?7l"
	leaveScreen = "\x1b[?7h\x1b[?25h\x1b[?1049l"
	home        = "\x1b[H"
	clearLine   = "\x1b[K"
	clearBelow  = "\x1b[J"
)

type top struct {
	api          *rest.Client
	interval     time.Duration
	frames, rows int
}

// NewTop returns the command that shows the busiest actors, topics and backlogs.
func NewTop() *cobra.Command {
	var t top
	cmd := &cobra.Command{
		Use: "top", Short: "Show the busiest topics, backlogs and actors, live", Args: cobra.NoArgs,
		Long: `Show the busiest topics, backlogs and actors of the whole cluster, until
interrupted. Into a pipe or a file, one frame is printed after the other.`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case t.interval < minInterval:
				return cli.Usage("--interval is %v: want at least %v", t.interval, minInterval)
			case t.rows < 0 || t.rows > maxRows:
				return cli.Usage("--rows is %d: want 1 to %d, or 0 to fill the terminal", t.rows, maxRows)
			case t.frames < 0:
				return cli.Usage("--frames is %d: want 1 or more, or 0 for no end", t.frames)
			}
			t.api = rest.For(cmd)
			return t.run(cmd.Context(), cmd.OutOrStdout())
		},
	}
	cmd.Flags().DurationVar(&t.interval, "interval", 2*time.Second, "the time between two frames")
	cmd.Flags().IntVarP(&t.frames, "frames", "n", 0, "print `COUNT` frames and end")
	cmd.Flags().IntVar(&t.rows, "rows", 0, "show `COUNT` rows in each table; the default fills the terminal")
	return cmd
}

// run ends at a failure of the first frame. Later ones are shown, since a node
// that restarts is just what there is to watch.
func (t top) run(ctx context.Context, out io.Writer) error {
	file, ok := out.(*os.File)
	live := ok && t.frames == 0 && term.IsTerminal(int(file.Fd()))
	for n := 1; ; n++ {
		rows := t.rows
		if rows == 0 {
			if rows = plainRows; live {
				_, height, _ := term.GetSize(int(file.Fd()))
				rows = min(max((height-furniture)/3, 1), maxRows)
			}
		}
		f, err := t.read(ctx, rows)
		var text string
		switch {
		case ctx.Err() != nil:
			return nil
		case err != nil && n == 1:
			return err
		case err != nil:
			text = fmt.Sprintf("%s  %v\n", time.Now().Format(time.TimeOnly), err)
		default:
			text = f.render(time.Now(), rows)
		}
		if live {
			if text = home + strings.ReplaceAll(text, "\n", clearLine+"\n") + clearBelow; n == 1 {
				text = enterScreen + text
				defer fmt.Fprint(out, leaveScreen)
			}
		} else if n > 1 {
			text = "\n" + text
		}
		if _, err := io.WriteString(out, text); err != nil || n == t.frames {
			return err
		}
		if !sleep.For(ctx, t.interval) {
			return nil
		}
	}
}

func (t top) read(ctx context.Context, rows int) (*frame, error) {
	var f frame
	reads, ctx := errgroup.WithContext(ctx)
	get := func(path string, answer any) {
		reads.Go(func() error { return t.api.Get(ctx, fmt.Sprint(path, "&limit=", rows), answer) })
	}
	get("/api/v1/topics?sort=rate", &f.busiest)
	get("/api/v1/topics?sort=backlog", &f.deepest)
	get("/api/v1/actors?sort=rate", &f.actors)
	return &f, reads.Wait()
}
