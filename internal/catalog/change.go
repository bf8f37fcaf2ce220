package catalog

import (
	"fmt"
	"slices"

	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/persistence"
)

// apply is for the actor's own view, which no one else reads.
func (v *View) apply(c *records.CatalogChange) {
	for _, t := range c.Tenants {
		v.tenants.put(t)
	}
	for _, ns := range c.Namespaces {
		v.namespaces.put(ns)
	}
	for _, t := range c.Topics {
		if v.topics.put(t); t.Incarnation != 0 {
			v.lives.ReplaceOrInsert(t)
		}
	}
	for _, name := range c.RemovedTopics {
		if t := v.topics.remove(name); t != nil {
			v.lives.Delete(t)
		}
	}
	for _, name := range c.RemovedNamespaces {
		v.namespaces.remove(name)
	}
	for _, name := range c.RemovedTenants {
		v.tenants.remove(name)
	}
	if c.Counters != nil {
		v.counters = c.Counters
	}
}

func (v *View) clone() *View {
	return &View{
		tenants: v.tenants.clone(), namespaces: v.namespaces.clone(), topics: v.topics.clone(),
		lives: v.lives.Clone(), counters: v.counters, outdated: make(chan struct{}),
	}
}

func (v *View) snapshot() []byte {
	return records.Encode(&records.CatalogChange{
		Tenants: slices.Collect(v.tenants.under("")), Namespaces: slices.Collect(v.namespaces.under("")),
		Topics: slices.Collect(v.topics.under("")), Counters: v.counters,
	})
}

func replay(history persistence.History) (*View, error) {
	v := newView()
	for _, data := range append([][]byte{history.Snapshot}, history.Events...) {
		var c records.CatalogChange
		if err := c.UnmarshalVT(data); err != nil {
			return nil, fmt.Errorf("read the catalog: %w", err)
		}
		v.apply(&c)
	}
	return v, nil
}
