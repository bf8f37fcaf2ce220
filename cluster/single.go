package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/balancer"
	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/version"
	"github.com/geminga-mq/geminga/persistence"
)

// SingleConfig is what the bundles of a single node need.
type SingleConfig struct {
	System   *kit.System
	Store    *persistence.Store
	Log      persistence.Log
	Catalog  *catalog.Catalog
	NewTopic NewTopic
	URLs     URLs
}

// Single is the Placement of a node that is in no cluster.
type Single struct {
	cfg   SingleConfig
	child *kit.Child
	loads *sync.Map // the balancer.Load of each running names.Bundle
}

// StartSingle runs the placement actor, and with it every bundle that may have
// housekeeping to do.
func StartSingle(cfg SingleConfig) *Single {
	loads := new(sync.Map)
	return &Single{cfg: cfg, loads: loads, child: cfg.System.Spawn(kit.Spec{Kind: "placement", Name: "placement", New: func() kit.Actor {
		return &soleHost{cfg: cfg, loads: loads, bundles: map[names.Bundle]*hosted{}}
	}})}
}

// Find implements Placement.
func (s *Single) Find(ctx context.Context, topic names.Ref) (kit.PID, error) {
	return find(ctx, s.cfg.System, s.child.PID(), topic)
}

// Owner implements Placement.
func (*Single) Owner(context.Context, names.Bundle) (*URLs, error) { return nil, nil }

// Destination implements Placement.
func (*Single) Destination(names.Bundle) URLs { return URLs{} }

// Sync implements Placement.
func (*Single) Sync(context.Context) error { return nil }

// Move implements Placement.
func (s *Single) Move(ctx context.Context, b names.Bundle, to string) error {
	if to != "" && to != s.cfg.Store.Node() {
		return fault.New(fault.NotFound, "there is no node %.80q; the only one is %q", to, s.cfg.Store.Node())
	}
	_, err := kit.Ask[kit.Done](ctx, s.cfg.System, s.child.PID(), unload{b})
	return err
}

// Split implements Placement.
func (s *Single) Split(ctx context.Context, b names.Bundle, at uint32) error {
	for _, step := range []catalog.Command{catalog.PlanSplit{Bundle: b, At: at}, catalog.FinishSplit{Bundle: b}} {
		if err := s.cfg.Catalog.Do(ctx, step); err != nil {
			return err
		}
	}
	return s.Move(ctx, b, "")
}

// Prune implements Placement. What is cut short is finished at the next start.
func (s *Single) Prune() { s.cfg.System.Send(s.child.PID(), prune{}) }

// Status implements Placement.
func (s *Single) Status() Status {
	name := s.cfg.Store.Node()
	status := Status{Self: name, Replicas: 1, Nodes: []NodeStatus{{Name: name, Version: version.String(), Alive: true, URLs: s.cfg.URLs}}}
	for _, b := range s.cfg.Catalog.View().Bundles() {
		one := BundleStatus{Namespace: b.Of, Range: b.Range, Owner: name, Keepers: []string{name}}
		if load, ok := s.loads.Load(b.Bundle); ok {
			one.Load = load.(balancer.Load)
		}
		status.Bundles = append(status.Bundles, one)
	}
	return status
}

type (
	prune  struct{}
	unload struct{ bundle names.Bundle }
)

// soleHost supervises a single node's bundles.
type soleHost struct {
	cfg     SingleConfig
	loads   *sync.Map
	host    *kit.Host
	bundles map[names.Bundle]*hosted
}

type hosted struct {
	child   *kit.Child
	waiting []kit.PID // for it to stop
}

func (a *soleHost) Start(h *kit.Host) {
	a.host = h
	a.prune(true)
}

func (a *soleHost) Stop() {}

func (a *soleHost) Receive(msg any) {
	switch msg := msg.(type) {
	case locate:
		if b := a.run(msg.Bundle); b != nil {
			a.host.Reply(activeOrWhyNot(b.child, "the topic's bundle"))
		} else {
			a.host.Reply(errMoving)
		}
	case unload:
		if b := a.bundles[msg.bundle]; b != nil {
			b.waiting = append(b.waiting, a.host.Sender())
			a.host.Send(b.child.PID(), vacate{})
		} else {
			a.host.Reply(kit.Done{})
		}
	case prune:
		a.prune(false)
	case openCut:
		a.host.Reply(a.cut())
	}
}

// run returns nil for a bundle that has been split, and for its children until
// it has stopped.
func (a *soleHost) run(b names.Bundle) *hosted {
	if a.bundles[b] != nil {
		return a.bundles[b]
	}
	if !a.cfg.Catalog.View().Lists(b) {
		return nil
	}
	for other, parent := range a.bundles {
		if other.Overlaps(b) {
			a.host.Send(parent.child.PID(), vacate{})
			return nil
		}
	}
	running := &hosted{}
	running.child = a.host.Spawn(bundleSpec(bundleConfig{
		id: b, store: a.cfg.Store, log: a.cfg.Log, catalog: a.cfg.Catalog, newTopic: a.cfg.NewTopic,
		report: func(load balancer.Load) { a.loads.Store(b, load) },
	}, func() {
		a.loads.Delete(b)
		delete(a.bundles, b)
		a.runAll(b.Namespace)
		for _, asker := range running.waiting {
			a.host.Send(asker, kit.Done{})
		}
	}))
	a.bundles[b] = running
	return running
}

func (a *soleHost) listed(namespace uint32) []names.Bundle {
	return a.cfg.Catalog.View().BundlesIn(namespace)
}

func (a *soleHost) runAll(namespace uint32) {
	for _, b := range a.listed(namespace) {
		a.run(b)
	}
}

// prune erases what is stored of deleted namespaces, and with start runs the
// bundles of all others that have stored something.
func (a *soleHost) prune(start bool) {
	kit.Go(a.host, func(context.Context) ([]names.Bundle, error) { return a.cfg.Store.Bundles() }, func(stored []names.Bundle, err error) {
		if err != nil {
			panic(fmt.Errorf("list the stored bundles: %w", err))
		}
		namespaces := map[uint32]bool{}
		for _, b := range slices.AppendSeq(stored, maps.Keys(a.bundles)) {
			namespaces[b.Namespace] = true
		}
		delete(namespaces, catalog.Bundle.Namespace)
		for namespace := range namespaces {
			if len(a.listed(namespace)) == 0 {
				a.erase(namespace)
			} else if start {
				a.runAll(namespace)
			}
		}
	})
}

// erase needs no vacating, since a namespace is deleted only once it has no topics.
func (a *soleHost) erase(namespace uint32) {
	for b, running := range a.bundles {
		if b.Namespace == namespace {
			running.child.Stop()
			a.loads.Delete(b)
			delete(a.bundles, b)
		}
	}
	whole := names.Bundle{Namespace: namespace, Range: names.Ranges(1)[0]}
	kit.Go(a.host, func(ctx context.Context) (*persistence.Journal, error) {
		return persistence.OpenJournal(ctx, a.cfg.Store, a.cfg.Log, whole, a.host)
	}, func(journal *persistence.Journal, err error) {
		if err != nil {
			panic(err)
		}
		journal.Erase(journal.Close)
	})
}
