//go:build process

package cluster

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/admin"
	"github.com/geminga-mq/geminga/internal/observe"
	"github.com/geminga-mq/geminga/test/nodeproc"
	"github.com/geminga-mq/geminga/test/rig"
)

func (f fixture) explain(via *nodeproc.Node) observe.Explanation {
	return rig.Get[observe.Explanation](f.via(via), "/api/v1/explain?"+url.Values{"topic": {topicName(0)}, "subscription": {untouched}}.Encode())
}

// allActors reads every page, until every node has answered.
func (f fixture) allActors(via *nodeproc.Node) (all []observe.Actor) {
	f.await("a list of all actors", func() error {
		all = nil
		for after := ""; ; {
			page := rig.Get[observe.ActorPage](f.via(via), "/api/v1/actors?limit=7&after="+after)
			if len(page.Silent) > 0 {
				return fmt.Errorf("%v did not answer", page.Silent)
			}
			if all, after = append(all, page.Actors...), page.Next; after == "" {
				return nil
			}
		}
	})
	return all
}

func (f fixture) awaitMetric(n *nodeproc.Node, name string, labels ...string) {
	f.t.Helper()
	f.await(fmt.Sprint(name, labels), func() error {
		if f.via(n).Scrape().Sum(name, labels...) == 0 {
			return fmt.Errorf("%s has it at 0", n.Name())
		}
		return nil
	})
}

func TestAnyNodeShowsMovesFailoversAndTheLossOfQuorum(t *testing.T) {
	t.Parallel()
	f := found(t, 1, nil)
	l := f.load(1)
	l.resumes()
	b := f.settled()[0]
	first := f.Node(b.Owner)
	second := f.other(first)
	third := f.other(first, second)
	checkDashboardAndAlerts(t, f.via(first).Scrape())
	for _, n := range f.Nodes {
		assert.Equal(t, dispatchers.NoConsumer, f.explain(n).Cause)
		assert.Equal(t, first.Name(), rig.Get[observe.TopicPage](f.via(n), "/api/v1/topics?topic="+topicName(0)).Topics[0].Node)
	}

	f.move(b, second)
	f.awaitMetric(second, "geminga_bundle_migrations_total", "cause", "handover")
	f.awaitMetric(first, "geminga_bundle_migration_pause_seconds", "cause", "handover")
	require.Regexp(t, `INFO.*bundle moves.*`+b.Range+`.*`+second.Name()+`.*an operator has asked for it`, first.Log())
	require.Regexp(t, `INFO.*bundle claimed.*`+b.Range+`.*its owner has handed it over`, second.Log())

	f.awaitSafeToStop(second)
	f.kill(second)
	l.resumes()
	f.awaitView("a new owner", func(view admin.ClusterView) bool {
		b = view.Bundles[0]
		return b.Owner != "" && b.Owner != second.Name()
	})
	heir := f.Node(b.Owner)
	f.awaitMetric(heir, "geminga_bundle_migrations_total", "cause", "failover")
	require.Regexp(t, `INFO.*bundle claimed.*`+b.Range+`.*node `+second.Name()+` is down`, heir.Log())

	f.kill(first)
	f.await("word of the lost quorum", func() error {
		if e := f.explain(third); e.Cause != observe.NoQuorum || !strings.Contains(e.Remedy, first.Name()) || !strings.Contains(e.Remedy, second.Name()) {
			return fmt.Errorf("%+v", e)
		}
		return nil
	})
	require.Zero(t, f.via(third).Scrape().Sum("geminga_ready"))
}

// checkDashboardAndAlerts needs the metrics of a cluster's node that serves a subscription.
func checkDashboardAndAlerts(t *testing.T, served rig.Metrics) {
	for _, file := range []string{"dashboard.json", "alerts.yaml"} {
		text, err := os.ReadFile("../../deploy/monitoring/" + file)
		require.NoError(t, err)
		used := regexp.MustCompile(`\b(geminga|pulsar|go|process)_\w+`).FindAllString(string(text), -1)
		require.NotEmpty(t, used)
		for _, name := range slices.Compact(slices.Sorted(slices.Values(used))) {
			// The process's figures come from /proc.
			if _, err := os.Stat("/proc/self"); err == nil || !strings.HasPrefix(name, "process_") {
				assert.NotNil(t, served[strings.TrimSuffix(name, "_bucket")], "%s uses %s, which a node does not serve", file, name)
			}
		}
	}
}

func TestRestartingEachKindOfActorOfAClusterLosesNothing(t *testing.T) {
	t.Parallel()
	f := found(t, 1, nil)
	l := f.load(2)
	l.resumes()
	owner := f.Node(f.settled()[0].Owner)
	via := f.other(owner)
	var kinds []string
	for _, a := range f.allActors(via) {
		kinds = append(kinds, a.Kind)
	}
	kinds = slices.Compact(slices.Sorted(slices.Values(kinds)))
	require.Subset(t, kinds, []string{"bundle", "catalog", "connection", "cursor", "dispatcher", "gateway", "observer", "placement", "topic"})
	for _, kind := range kinds {
		var victim observe.Actor
		f.await("a restart of a "+kind, func() error {
			// Of several, the busiest is one that the load relies on.
			victim = observe.Actor{}
			for _, a := range f.allActors(via) {
				if a.Kind == kind && a.Processed > victim.Processed {
					victim = a
				}
			}
			if status, answer := f.via(via).Call(http.MethodPost, "/api/v1/actors/restart", map[string]string{"id": victim.ID}); status != http.StatusNoContent {
				return fmt.Errorf("%d %s", status, answer)
			}
			return nil
		})
		f.await("the end of "+victim.ID, func() error {
			if slices.ContainsFunc(f.allActors(via), func(a observe.Actor) bool { return a.ID == victim.ID && a.Restarts == victim.Restarts }) {
				return errors.New("it is still in its old life")
			}
			return nil
		})
		l.resumes()
	}
	l.audit()
}
