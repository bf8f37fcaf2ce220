package cluster

import (
	"context"
	"fmt"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/persistence"
)

// Config is what bundles need of their node.
type Config struct {
	Store   *persistence.Store
	Log     persistence.Log
	Catalog *catalog.Catalog
	// NewTopic builds a topic's actor, which tells bundle when it is topics.Resting.
	NewTopic func(ref names.Ref, journal *persistence.Journal, bundle kit.PID) kit.Actor
}

// Activate asks for a topic's actor, and is answered with Active.
type Activate struct{ Topic names.Ref }

// Active names an actor that was running when it was sent. Watch it.
type Active struct{ PID kit.PID }

// locate asks for a bundle's actor, and is answered with Active.
type locate struct{ Bundle names.Bundle }

// prune has the bundles of deleted namespaces erased.
type prune struct{}

// A Placement finds topics' actors. Any goroutine may use it.
type Placement struct {
	system *kit.System
	child  *kit.Child
}

// Start runs the placement actor, and with it every bundle that has stored something.
func Start(system *kit.System, cfg Config) *Placement {
	child := system.Spawn(kit.Spec{Kind: "placement", Name: "placement", New: func() kit.Actor {
		return &placement{cfg: cfg, bundles: map[names.Bundle]*kit.Child{}}
	}})
	return &Placement{system: system, child: child}
}

// Find returns a topic's actor, which it starts if need be. It may wait.
func (p *Placement) Find(ctx context.Context, topic names.Ref) (kit.PID, error) {
	bundle, err := kit.Ask[Active](ctx, p.system, p.child.PID(), locate{topic.Bundle})
	if err != nil {
		return kit.PID{}, err
	}
	active, err := kit.Ask[Active](ctx, p.system, bundle.PID, Activate{topic})
	return active.PID, err
}

// Prune erases the bundles that the catalog no longer lists. It does not wait:
// what is cut short is finished at the next start.
func (p *Placement) Prune() { p.system.Send(p.child.PID(), prune{}) }

type placement struct {
	cfg     Config
	host    *kit.Host
	bundles map[names.Bundle]*kit.Child
}

func (a *placement) Start(h *kit.Host) {
	a.host = h
	kit.Go(h, func(context.Context) ([]names.Bundle, error) { return a.cfg.Store.Bundles() }, func(stored []names.Bundle, err error) {
		if err != nil {
			panic(fmt.Errorf("list the stored bundles: %w", err))
		}
		for _, b := range stored {
			if b != catalog.Bundle {
				a.run(b)
			}
		}
		a.prune()
	})
}

func (a *placement) Stop() {}

func (a *placement) Receive(msg any) {
	switch msg := msg.(type) {
	case locate:
		a.host.Reply(activeOrWhyNot(a.run(msg.Bundle), "the topic's bundle"))
	case prune:
		a.prune()
	}
}

func (a *placement) run(b names.Bundle) *kit.Child {
	if a.bundles[b] == nil {
		a.bundles[b] = a.host.Spawn(kit.Spec{
			Kind: "bundle", Name: fmt.Sprintf("%d/%s", b.Namespace, b.Range),
			New:  func() kit.Actor { return newBundle(a.cfg, b) },
			Gone: func() { delete(a.bundles, b) },
		})
	}
	return a.bundles[b]
}

func (a *placement) prune() {
	listed := map[names.Bundle]bool{}
	for _, b := range a.cfg.Catalog.View().Bundles() {
		listed[b.Bundle] = true
	}
	for b, child := range a.bundles {
		if !listed[b] {
			a.host.Send(child.PID(), dissolve{})
		}
	}
}

func activeOrWhyNot(child *kit.Child, what string) any {
	switch pid := child.PID(); {
	case child.Parked():
		return fault.New(fault.Internal, "%s keeps crashing and is parked; see the node's log, mend the cause and restart the actor", what)
	case pid.IsZero():
		return fault.New(fault.Unavailable, "%s is restarting; try again", what)
	default:
		return Active{pid}
	}
}
