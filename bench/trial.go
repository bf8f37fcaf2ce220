package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"
)

const (
	clusterSize = 3
	// trialNamespace holds all of a trial's topics.
	trialNamespace = "public/trial"
	// askInterval spaces questions to the cluster, whose answers take work.
	askInterval = 200 * time.Millisecond
)

// A trial is a new cluster and a client that knows all its nodes.
type trial struct {
	*fleet
	options
	client pulsar.Client
}

var trials = map[string]func(*trial, context.Context) error{
	"failover": (*trial).failover,
	"move":     (*trial).move,
	"rolling":  (*trial).rolling,
	"idle":     (*trial).idle,
}

func runTrial(ctx context.Context, o options) error {
	ctx, cancel := context.WithTimeout(ctx, o.limit)
	defer cancel()
	fmt.Printf("%s, %d nodes; %s/%s, %d CPUs\n", o.trial, clusterSize, runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	f, err := startFleet(ctx, geminga{binary: o.geminga}, clusterSize)
	if err != nil {
		return err
	}
	url := f.sites[0].clientURL("pulsar")
	for _, at := range f.sites[1:] {
		url += fmt.Sprintf(",%s:%d", loopback, at.clientPort)
	}
	client, err := pulsar.NewClient(pulsar.ClientOptions{URL: url, Logger: log.DefaultNopLogger()})
	if err == nil {
		err = trials[o.trial](&trial{fleet: f, options: o, client: client}, ctx)
		client.Close()
	}
	return f.end(err)
}

// createNamespace returns the name of one topic for each of its bundles.
func (t *trial) createNamespace(ctx context.Context, bundles int) ([]string, error) {
	body := fmt.Sprintf(`{"bundles": {"numBundles": %d}}`, bundles)
	if _, err := t.sites[0].call(ctx, http.MethodPut, "/admin/v2/namespaces/"+trialNamespace, body); err != nil {
		return nil, err
	}
	return topicPerBundle(trialNamespace, bundles), nil
}

type bundleStatus struct {
	Namespace, Range, Owner string
	Keepers                 []string
}

// inUse returns the bundles of the trial's namespace that have an owner and all their keepers.
func (t *trial) inUse(ctx context.Context) ([]bundleStatus, error) {
	answer, err := t.sites[0].call(ctx, http.MethodGet, "/api/v1/cluster", "")
	if err != nil {
		return nil, err
	}
	var status struct{ Bundles []bundleStatus }
	err = json.Unmarshal(answer, &status)
	return slices.DeleteFunc(status.Bundles, func(b bundleStatus) bool {
		return b.Namespace != trialNamespace || b.Owner == "" || len(b.Keepers) < clusterSize
	}), err
}

// awaitBundles returns the trial's bundles once that many are in use.
func (t *trial) awaitBundles(ctx context.Context, count int) (bundles []bundleStatus, err error) {
	err = retry(ctx, func() (err error) {
		if bundles, err = t.inUse(ctx); err == nil && len(bundles) != count {
			err = fmt.Errorf("%d of %d bundles have an owner and all their keepers", len(bundles), count)
		}
		return err
	})
	return bundles, err
}

func (t *trial) siteNamed(name string) int {
	return slices.IndexFunc(t.sites, func(at site) bool { return at.name == name })
}

// awaitSafe does as an operator does before stopping a node.
func (t *trial) awaitSafe(ctx context.Context, i int) error {
	return retry(ctx, func() error {
		_, err := t.sites[i].call(ctx, http.MethodGet, "/api/v1/cluster/nodes/"+t.sites[i].name+"/safe-to-stop", "")
		return err
	})
}

// retry returns the last failure if ctx ends before try succeeds.
func retry(ctx context.Context, try func() error) error {
	for {
		if err := try(); err == nil || sleep(ctx, askInterval) != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
