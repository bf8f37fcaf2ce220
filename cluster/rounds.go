package cluster

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/sleep"
)

const roundInterval = 250 * time.Millisecond

func (m *Member) keeper(bundle uint32) *keeper {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.keepers[bundle]
}

func (m *Member) allKeepers() []*keeper {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.keepers))
}

// keep starts a keeper, unless one has some of the bundle's range. It needs m.mu.
func (m *Member) keep(b names.Bundle) {
	if m.keepers[b.Number] != nil || m.alive.Err() != nil {
		return
	}
	for _, other := range m.keepers {
		if other.bundle.Overlaps(b) {
			return
		}
	}
	k := m.newKeeper(b)
	m.keepers[b.Number] = k
	m.tasks.Go(func() {
		children := k.run(m.alive)
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.keepers, b.Number)
		for _, child := range children {
			m.keep(child)
		}
	})
}

// rounds keeps the census fresh and the keepers busy, for the node's life.
func (m *Member) rounds() {
	tick := time.NewTicker(roundInterval)
	defer tick.Stop()
	for {
		view := m.catalog.View()
		m.roster.count(view, time.Now())
		c := m.census()
		if c.me().removed() {
			m.saidRemoved.Do(func() { m.cfg.Log.Error(errRemoved.Text) })
		}
		m.provider.update(c)
		m.enlist(c)
		for _, k := range m.allKeepers() {
			sleep.Wake(k.poke)
		}
		select {
		case <-m.alive.Done():
			return
		case <-tick.C:
		case <-view.Outdated():
			// A burst of changes makes one round.
			time.Sleep(announcePause)
		}
	}
}

// enlist starts keepers for the bundles that want this node.
func (m *Member) enlist(c *census) {
	var wanted []names.Bundle
	for _, n := range c.where(func(n node) bool { return n.alive && n.ID != c.self }) {
		for _, says := range n.Owned {
			if lists(says.Keepers, c.self) && !retired(c.view, says.Bundle) {
				wanted = append(wanted, says.Bundle)
			}
		}
	}
	for _, log := range c.view.Logs() {
		if m.keeper(log.Bundle.Number) == nil && startsEmpty(c, log.Bundle) {
			if _, says := c.owner(log.Bundle.Number); says == nil {
				wanted = append(wanted, log.Bundle)
			}
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, b := range wanted {
		if m.resumed && !m.leaving.Load() {
			m.keep(b)
		}
	}
}

// flush makes what keepers have applied durable, so that logs can be trimmed.
func (m *Member) flush() {
	applied := map[*keeper]uint64{}
	for _, k := range m.allKeepers() {
		k.shared.Lock()
		if k.shared.Applied > k.shared.Flushed {
			applied[k] = k.shared.Applied
		}
		k.shared.Unlock()
	}
	if len(applied) == 0 {
		return
	}
	if err := m.cfg.Store.Flush(); err != nil {
		panic(fmt.Errorf("flush the journal: %w", err))
	}
	for k, sequence := range applied {
		k.shared.Lock()
		k.shared.Flushed = max(k.shared.Flushed, min(sequence, k.shared.Applied))
		k.shared.Unlock()
	}
}
