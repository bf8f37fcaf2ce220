// Package importcmd is "geminga import". It is a part of the command line and no API.
package importcmd

import (
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/geminga-mq/geminga/internal/cli"
	"github.com/geminga-mq/geminga/internal/cli/rest"
	"github.com/geminga-mq/geminga/internal/importer"
	"github.com/geminga-mq/geminga/internal/names"
)

const (
	progressTime = 5 * time.Second
	maxParallel  = 64
	// sourcePrefix begins the flags of the source's credentials.
	sourcePrefix = "from-"
)

// New returns the command. Its root must have the flags of package rest.
func New() *cobra.Command {
	var (
		c          importer.Config
		namespaces []string
	)
	cmd := &cobra.Command{
		Use:   "import --from URL",
		Short: "Copy tenants, topics and backlogs from a running Pulsar",
		Long: "Import copies tenants, namespaces, policies, grants, schemas, topics, messages and subscriptions from a\n" +
			"running Pulsar to the cluster at --admin-url. It changes nothing at the source. Run it again to go on\n" +
			"after any failure, or to catch up. It exits with 6 if it is done but lists things that were left out.",
		Example: "  geminga import --from http://pulsar:8080 --dry-run\n  geminga import --from http://pulsar:8080 --namespace shop/orders",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c.To = cmd.Flag("admin-url").Value.String()
			if err := complete(cmd, &c, namespaces); err != nil {
				return err
			}
			return run(cmd, c)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&c.From, "from", "", "the source's HTTP `URL`")
	flags.StringVar(&c.FromService, "from-service", "", "the source's pulsar:// `URL`, if its brokers are behind a proxy")
	flags.StringSliceVar(&c.Tenants, "tenant", nil, "copy this `TENANT`, and not everything; may be repeated")
	flags.StringSliceVar(&namespaces, "namespace", nil, "copy this `TENANT/NAMESPACE`, and not everything; may be repeated")
	flags.BoolVar(&c.DryRun, "dry-run", false, "list what would be copied and what would not, and write nothing")
	flags.BoolVar(&c.OverridePolicies, "override-policies", false, "set the source's policies even over topics that the target has of its own")
	flags.IntVar(&c.Parallel, "parallel", 4, "copy this many partitions at once")
	flags.DurationVar(&c.Patience, "retry-for", time.Minute, "how long to try a topic again while either side is unavailable")
	rest.AddCredentialFlags(flags, sourcePrefix)
	return cmd
}

func complete(cmd *cobra.Command, c *importer.Config, namespaces []string) (err error) {
	switch {
	case !isURL(c.From, "http", "https"):
		return cli.Usage("want the source's HTTP address in --from, such as http://pulsar:8080, with no password")
	case c.FromService != "" && !isURL(c.FromService, "pulsar", "pulsar+ssl"):
		return cli.Usage("want one address in --from-service, such as pulsar://proxy:6650")
	case strings.TrimRight(c.From, "/") == strings.TrimRight(c.To, "/"):
		return cli.Usage("--from and --admin-url are both %s: name the target in --admin-url", c.To)
	case c.Parallel < 1 || c.Parallel > maxParallel:
		return cli.Usage("--parallel is %d: want 1 to %d", c.Parallel, maxParallel)
	case c.Patience < 0:
		return cli.Usage("--retry-for is %v: want 0 or more", c.Patience)
	case cmd.Flag("tenant").Changed && len(c.Tenants) == 0, cmd.Flag("namespace").Changed && len(namespaces) == 0:
		return cli.Usage("--tenant or --namespace is empty: give a name, or leave it out to copy everything")
	}
	for _, tenant := range c.Tenants {
		if err := names.CheckTenant(tenant); err != nil {
			return cli.Usage("--tenant: %v", err)
		}
	}
	for _, name := range namespaces {
		ns, err := names.ParseNamespace(name)
		if err != nil {
			return cli.Usage("--namespace: %v", err)
		}
		c.Namespaces = append(c.Namespaces, ns)
	}
	if c.FromCredentials, err = rest.CredentialsUnder(cmd, sourcePrefix); err != nil {
		return err
	}
	c.ToCredentials, err = rest.CredentialsOf(cmd)
	return err
}

func isURL(text string, schemes ...string) bool {
	u, err := url.Parse(text)
	return err == nil && slices.Contains(schemes, u.Scheme) && u.Host != "" && u.User == nil && !strings.Contains(u.Host, ",")
}

func run(cmd *cobra.Command, c importer.Config) error {
	report := importer.NewReport(cmd.OutOrStdout())
	stop := showProgress(cmd.ErrOrStderr(), report)
	err := importer.Run(cmd.Context(), c, report)
	stop()
	switch {
	case cmd.Context().Err() != nil:
		return fmt.Errorf("stopped after %s; run the import again to go on", report.Progress())
	case err != nil:
		return err
	case c.DryRun:
		fmt.Fprintf(cmd.OutOrStdout(), "would copy %s; nothing was written\n", report.Progress())
	default:
		fmt.Fprintf(cmd.OutOrStdout(), "copied %s\n", report.Progress())
	}
	return report.Outcome()
}

func showProgress(out io.Writer, report *importer.Report) (stop func()) {
	var running sync.WaitGroup
	stopped, tick := make(chan struct{}), time.Tick(progressTime)
	running.Go(func() {
		for {
			select {
			case <-tick:
				fmt.Fprintf(out, "so far %s\n", report.Progress())
			case <-stopped:
				return
			}
		}
	})
	return func() {
		close(stopped)
		running.Wait()
	}
}
