package importer

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/geminga-mq/geminga/internal/cli"
	"github.com/geminga-mq/geminga/internal/cli/rest"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/sleep"
)

// Config says what to copy, from where and to where.
type Config struct {
	From, To                       string // HTTP addresses
	FromCredentials, ToCredentials rest.Credentials
	// FromService, if set, is the pulsar:// address at which topics are looked up.
	FromService string
	// Tenants and Namespaces are what is copied; everything if both are empty.
	Tenants    []string
	Namespaces []names.Namespace
	// DryRun writes nothing.
	DryRun bool
	// OverridePolicies lets the source's policies hold over what the target has of its own.
	OverridePolicies bool
	// Parallel is how many partitions are copied at once.
	Parallel int
	// Patience is how long a topic is tried again while a side is unavailable.
	Patience time.Duration
}

type importer struct {
	Config
	source source
	target target
	report *Report
	slots  *semaphore.Weighted
	// site is what the identities of the source's partitions share.
	site identity
}

// Run imports. A topic that fails goes in the report, and the others go on; the
// error is what ended the whole run.
func Run(ctx context.Context, c Config, report *Report) error {
	im := &importer{Config: c, report: report, slots: semaphore.NewWeighted(int64(c.Parallel))}
	im.source = source{rest.NewPulsar(c.From, c.FromCredentials), c.FromCredentials, c.FromService}
	defer im.source.Close()
	im.target = target{rest.With(c.To, c.ToCredentials), c.ToCredentials, c.DryRun}
	defer im.target.KeepAlive()()
	if err := im.probe(ctx); err != nil {
		return err
	}
	var err error
	if im.site, err = im.identify(ctx); err != nil {
		return err
	}
	namespaces, err := im.copyTenants(ctx)
	if err != nil {
		return err
	}
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(c.Parallel)
	for _, ns := range namespaces {
		var topics []topic
		err := im.try(running, ns.String(), func() (err error) {
			topics, err = im.copyNamespace(running, ns)
			return err
		})
		if err != nil {
			group.Go(func() error { return err })
			break
		}
		report.topics.Add(int64(len(topics)))
		for _, t := range topics {
			group.Go(func() error {
				return im.try(running, t.name.String(), func() error { return im.copyTopic(running, t) })
			})
		}
	}
	return group.Wait()
}

// probe checks that both sides answer, and that the target is no Pulsar.
func (im *importer) probe(ctx context.Context) error {
	var clusters []string
	if err := im.source.Get(ctx, "/admin/v2/clusters", &clusters); err != nil && !rest.Refused(err, http.StatusForbidden) {
		return fmt.Errorf("the source: %w; check --from and its credentials", err)
	}
	if err := im.target.Get(ctx, "/api/v1/whoami", nil); err != nil {
		return fmt.Errorf("the target: %w", err)
	}
	return nil
}

// try repeats work while it may help, and reports its failure. It returns an error
// only if nothing else can succeed either.
func (im *importer) try(ctx context.Context, subject string, work func() error) error {
	var since time.Time
	for pause := 50 * time.Millisecond; ctx.Err() == nil; pause = min(2*pause, 2*time.Second) {
		began, copied := time.Now(), im.report.sent.entries.Load()
		err := work()
		if err == nil || ctx.Err() != nil {
			break
		}
		// A long copy that was cut short starts the count again.
		if since.IsZero() || time.Since(began) > im.Patience && im.report.sent.entries.Load() > copied {
			since = time.Now()
		}
		if !passing(err) || time.Since(since) >= im.Patience {
			im.report.fail(subject, err)
			return im.probe(ctx)
		}
		sleep.For(ctx, pause)
	}
	return ctx.Err()
}

func passing(err error) bool {
	refusal, refused := errors.AsType[*rest.Refusal](err)
	return cli.StatusOf(err) == cli.Unavailable || refused && refusal.Status >= http.StatusInternalServerError
}

// copyTenants returns the namespaces to copy.
func (im *importer) copyTenants(ctx context.Context) (namespaces []names.Namespace, err error) {
	whole := slices.Clone(im.Tenants)
	if len(whole)+len(im.Namespaces) == 0 {
		if err := im.source.Get(ctx, "/admin/v2/tenants", &whole); err != nil {
			return nil, fmt.Errorf("list the source's tenants: %w", err)
		}
		whole = slices.DeleteFunc(whole, func(tenant string) bool {
			return tenant == names.System.Tenant || !im.report.accept(tenant, names.CheckTenant(tenant))
		})
	}
	tenants := slices.Clone(whole)
	for _, ns := range im.Namespaces {
		tenants = append(tenants, ns.Tenant)
	}
	// All is read first, so that a misspelt name writes nothing.
	tenants = slices.Compact(slices.Sorted(slices.Values(tenants)))
	for _, tenant := range tenants {
		var listed []string
		if err := im.source.Get(ctx, rest.Path("/admin/v2/namespaces", tenant), &listed); err != nil {
			return nil, fmt.Errorf("list the namespaces of %q: %w", tenant, err)
		}
		for _, name := range listed {
			if !slices.Contains(whole, tenant) && !slices.ContainsFunc(im.Namespaces, func(ns names.Namespace) bool { return ns.String() == name }) {
				continue
			}
			if ns, err := names.ParseNamespace(name); im.report.accept(name, err) && ns != names.System {
				namespaces = append(namespaces, ns)
			}
		}
	}
	for _, ns := range im.Namespaces {
		if !slices.Contains(namespaces, ns) {
			return nil, cli.WithStatus(cli.NotFound, fmt.Errorf("the source has no namespace %s to copy", ns))
		}
	}
	for _, tenant := range tenants {
		if err := im.copyTenant(ctx, tenant); err != nil {
			return nil, fmt.Errorf("tenant %s: %w", tenant, err)
		}
	}
	slices.SortFunc(namespaces, func(a, b names.Namespace) int { return strings.Compare(a.String(), b.String()) })
	return namespaces, nil
}
