package cluster

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/sleep"
	"github.com/geminga-mq/geminga/persistence"
)

// maxCutPause lets sends have most of the time while cut after cut is void.
const maxCutPause = 2 * maxHold

// A Cut is the catalog and all bundles in a state that a crash of every node at
// once could have left: with each write, it has all that were confirmed before
// that write was made. Close it soon, since its nodes free no space until then.
type Cut struct {
	Catalog *catalog.View

	system *kit.System
	shares []share
}

// A share is what one node gives to a cut.
type share struct {
	node    string
	usher   kit.PID
	holder  kit.PID
	bundles []names.Bundle
}

// Pages visits all that the bundles store, one page at a time and in no order.
// Then it closes the cut.
func (c *Cut) Pages(ctx context.Context, visit func(persistence.Page) error) error {
	defer c.Close()
	var turn sync.Mutex
	return c.each(ctx, func(ctx context.Context, s *share) error {
		for more := true; more; {
			p, err := c.page(ctx, s)
			if more = p.More; err != nil {
				return fmt.Errorf("read from node %s: %w", s.node, err)
			}
			turn.Lock()
			err = visit(p.Page)
			turn.Unlock()
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *Cut) page(ctx context.Context, s *share) (cutPage, error) {
	ctx, cancel := context.WithTimeout(ctx, pageTime)
	defer cancel()
	return kit.Ask[cutPage](ctx, c.system, s.holder, nextPage{})
}

// Close lets the nodes go. It may be called again.
func (c *Cut) Close() {
	for _, s := range c.shares {
		c.system.Send(s.holder, endCut{})
	}
	c.shares = nil
}

func (c *Cut) each(ctx context.Context, do func(context.Context, *share) error) error {
	all, ctx := errgroup.WithContext(ctx)
	for i := range c.shares {
		all.Go(func() error { return do(ctx, &c.shares[i]) })
	}
	return all.Wait()
}

// step has all nodes take a step at once.
func (c *Cut) step(ctx context.Context, limit time.Duration, do func(context.Context, *share) error) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return c.each(ctx, func(ctx context.Context, s *share) error {
		if err := do(ctx, s); err != nil {
			return fmt.Errorf("node %s: %w", s.node, err)
		}
		return nil
	})
}

// Cut implements Placement.
func (s *Single) Cut(ctx context.Context) (*Cut, error) {
	return kit.Ask[*Cut](ctx, s.cfg.System, s.child.PID(), openCut{})
}

// cut holds nothing up, since all bundles commit to the one store. The catalog's
// view is of the same moment if it has not changed meanwhile.
func (a *soleHost) cut() *Cut {
	for {
		view, image := a.cfg.Catalog.View(), a.cfg.Store.Image()
		if view == a.cfg.Catalog.View() {
			pid := a.host.Spawn(holderSpec(holder{image: image})).PID()
			return &Cut{Catalog: view, system: a.cfg.System, shares: []share{{node: a.cfg.Store.Node(), holder: pid}}}
		}
		image.Close()
	}
}

// Cut implements Placement.
func (m *Member) Cut(ctx context.Context) (*Cut, error) {
	for wait := retryPause; ; wait = min(2*wait, maxCutPause) {
		cut := &Cut{system: m.cfg.System}
		err := m.take(ctx, cut)
		if err == nil {
			return cut, nil
		}
		cut.Close()
		m.cfg.Log.Debug("cut void", "cause", err)
		if !sleep.For(ctx, wait) {
			return nil, fault.New(fault.Unavailable,
				"the cluster has not been at rest for a backup (%v); try again once `geminga cluster status` shows an owner for each bundle", err)
		}
	}
}

// take is one attempt. A write that is not in its node's image is confirmed only
// after the release, by when all images and the catalog's view are taken. So
// nothing in the cut can have come of it.
func (m *Member) take(ctx context.Context, cut *Cut) error {
	// Whatever can fail beforehand does so before any send has to wait.
	if err := m.Sync(ctx); err != nil {
		return fmt.Errorf("the catalog: %w", err)
	}
	owners, err := ownersOf(m.census())
	if err != nil {
		return err
	}
	for _, n := range owners {
		cut.shares = append(cut.shares, share{node: n.Name, usher: m.actors.Reach(n.Placement)})
	}
	if err := cut.step(ctx, stepTime, func(ctx context.Context, s *share) error {
		opened, err := kit.Ask[active](ctx, cut.system, s.usher, openCut{})
		s.holder = opened.PID
		return err
	}); err != nil {
		return err
	}

	began := time.Now()
	if err := cut.step(ctx, maxHold, func(ctx context.Context, s *share) error {
		answer, err := kit.Ask[held](ctx, cut.system, s.holder, hold{})
		s.bundles = answer.Bundles
		return err
	}); err != nil {
		return err
	}
	m.cfg.Log.Debug("cut held")
	// The catalog is not held. It comes last, so it has all that the images rest on.
	if err := m.Sync(ctx); err != nil {
		return fmt.Errorf("the catalog: %w", err)
	}
	cut.Catalog = m.catalog.View()
	if err := apportion(cut.Catalog, cut.shares); err != nil {
		return err
	}
	m.cfg.Log.Debug("cut taken", "held", time.Since(began))
	return cut.step(ctx, maxWrite, func(ctx context.Context, s *share) error {
		_, err := kit.Ask[kit.Done](ctx, cut.system, s.holder, release{s.bundles})
		return err
	})
}

// inUse lists the bundles that may hold data.
func inUse(view *catalog.View) (bundles []names.Bundle) {
	for _, log := range view.Logs() {
		if view.Lists(log.Bundle) {
			bundles = append(bundles, log.Bundle)
		}
	}
	return bundles
}

func ownersOf(c *census) (owners []node, err error) {
	for _, b := range inUse(c.view) {
		owner, says := c.owner(b.Number)
		if says == nil {
			return nil, fmt.Errorf("bundle %s has no owner", c.view.NameOf(b))
		}
		if !slices.ContainsFunc(owners, func(n node) bool { return n.ID == owner.ID }) {
			owners = append(owners, owner)
		}
	}
	return owners, nil
}

// apportion drops from the shares what the catalog no longer lists, and checks
// that each bundle in use is in just one.
func apportion(view *catalog.View, shares []share) error {
	holders := map[names.Bundle]int{}
	for i := range shares {
		s := &shares[i]
		s.bundles = slices.DeleteFunc(s.bundles, func(b names.Bundle) bool { return !view.Lists(b) })
		for _, b := range s.bundles {
			holders[b]++
		}
	}
	for _, b := range inUse(view) {
		if holders[b] != 1 {
			return fmt.Errorf("bundle %s is being created, moved or split", view.NameOf(b))
		}
	}
	return nil
}
