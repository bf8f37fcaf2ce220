package main

import (
	"context"
	"fmt"
	"net/http"
	"time"
)

const (
	// warmTime lets an owner take the lead of its log, so that its death costs an
	// election, as it does in a cluster that has run for a while.
	warmTime = 3 * time.Second
	// afterTime is watched after a move or a restart too: the log's lead follows the owner.
	afterTime      = 3 * time.Second
	rollingBundles = 12
)

func (t *trial) failover(ctx context.Context) error {
	return t.pauses(ctx, 1, func(probes []*probe) (tally, error) {
		if err := sleep(ctx, warmTime); err != nil {
			return tally{}, err
		}
		bundles, err := t.awaitBundles(ctx, 1)
		if err != nil {
			return tally{}, err
		}
		owner := t.siteNamed(bundles[0].Owner)
		if err := t.awaitSafe(ctx, owner); err != nil {
			return tally{}, err
		}
		seen, err := during(ctx, probes, func() error {
			t.servers[owner].kill()
			t.servers[owner] = nil
			return nil
		})
		if err != nil {
			return seen, err
		}
		return seen, t.start(ctx, owner)
	})
}

func (t *trial) move(ctx context.Context) error {
	return t.pauses(ctx, 1, func(probes []*probe) (tally, error) {
		bundles, err := t.awaitBundles(ctx, 1)
		if err != nil {
			return tally{}, err
		}
		heir := t.sites[(t.siteNamed(bundles[0].Owner)+1)%clusterSize]
		path := fmt.Sprintf("/admin/v2/namespaces/%s/%s/unload?destinationBroker=%s", trialNamespace, bundles[0].Range, heir.name)
		return during(ctx, probes, func() error {
			if _, err := heir.call(ctx, http.MethodPut, path, ""); err != nil {
				return err
			}
			return sleep(ctx, afterTime)
		})
	})
}

func (t *trial) rolling(ctx context.Context) error {
	return t.pauses(ctx, rollingBundles, func(probes []*probe) (tally, error) {
		return during(ctx, probes, func() error {
			for i := range t.servers {
				if err := t.restart(ctx, i); err != nil {
					return fmt.Errorf("restart %s: %w", t.sites[i].name, err)
				}
			}
			return sleep(ctx, afterTime)
		})
	})
}

func (t *trial) restart(ctx context.Context, i int) error {
	if err := t.awaitSafe(ctx, i); err != nil {
		return err
	}
	old := t.servers[i]
	t.servers[i] = nil
	if err := old.stop(); err != nil {
		return old.withLog(err)
	}
	return t.start(ctx, i)
}

// pauses runs the rounds with a probe on each of that many bundles, and prints what they saw.
func (t *trial) pauses(ctx context.Context, bundles int, round func([]*probe) (tally, error)) error {
	topics, err := t.createNamespace(ctx, bundles)
	if err != nil {
		return err
	}
	var probes []*probe
	defer func() {
		for _, p := range probes {
			p.stop()
		}
	}()
	for _, topic := range topics {
		p, err := startProbe(ctx, t.client, topic, t.size)
		if err != nil {
			return err
		}
		probes = append(probes, p)
	}
	calm, err := during(ctx, probes, func() error { return sleep(ctx, warmTime) })
	if err != nil {
		return err
	}
	fmt.Printf("undisturbed: pause %v\n", calm.pause.Round(time.Millisecond))

	var (
		all    tally
		pauses []float64
	)
	for i := range t.rounds {
		seen, err := round(probes)
		if err != nil {
			return fmt.Errorf("round %d: %w", i+1, err)
		}
		fmt.Printf("round %d: pause %v, %d failed sends\n", i+1, seen.pause.Round(time.Millisecond), seen.failed)
		all.add(seen)
		pauses = append(pauses, seen.pause.Seconds()*1e3)
	}
	fmt.Printf("\npause, ms, median (min–max) of %d: %s\nfailed sends: %d of %d\n", t.rounds, spread(pauses, 0), all.failed, all.failed+all.confirmed)
	if all.failure != nil {
		fmt.Println("the last failure:", all.failure)
	}
	return nil
}

// during returns what the probes saw from the start of act until all are confirmed again.
func during(ctx context.Context, probes []*probe, act func() error) (tally, error) {
	if _, err := takeAll(ctx, probes); err != nil {
		return tally{}, err
	}
	if err := act(); err != nil {
		return tally{}, err
	}
	return takeAll(ctx, probes)
}

func takeAll(ctx context.Context, probes []*probe) (all tally, err error) {
	for _, p := range probes {
		one, err := p.take(ctx)
		if err != nil {
			return all, err
		}
		all.add(one)
	}
	return all, nil
}
