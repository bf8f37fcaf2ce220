package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/internal/schema"
	"github.com/geminga-mq/geminga/persistence"
)

// apply is for the actor's own view, which no one else reads.
func (v *View) apply(c *records.CatalogChange) {
	for _, t := range c.Tenants {
		v.tenants.put(t)
	}
	for _, ns := range c.Namespaces {
		v.namespaces.put(ns)
		v.namespaceIDs.ReplaceOrInsert(ns)
	}
	for _, t := range c.Topics {
		v.count(v.topics.get(t.Name), -1)
		v.count(t, 1)
		if v.topics.put(t); t.Incarnation != 0 {
			v.lives.ReplaceOrInsert(t)
		}
	}
	for _, name := range c.RemovedTopics {
		if t := v.topics.remove(name); t != nil {
			v.lives.Delete(t)
			v.count(t, -1)
		}
	}
	for _, name := range c.RemovedNamespaces {
		if ns := v.namespaces.remove(name); ns != nil {
			v.namespaceIDs.Delete(ns)
		}
	}
	for _, name := range c.RemovedTenants {
		v.tenants.remove(name)
	}
	for _, m := range c.Members {
		v.members.put(m)
	}
	for _, l := range c.Logs {
		v.logs.put(l)
	}
	for _, id := range c.RemovedMembers {
		v.members.remove(id)
	}
	for _, name := range c.RemovedLogs {
		v.logs.remove(name)
	}
	for _, k := range c.Keyed {
		v.keyed.put(k)
	}
	for _, name := range c.RemovedKeyed {
		v.keyed.remove(name)
	}
	v.applySchemas(c)
	v.applyPolicies(c)
	v.applyGrants(c)
	v.applyRemotes(c)
	v.version = max(v.version, c.Version)
	if c.Archive != nil {
		v.archive = c.Archive
	}
	if c.Counters != nil {
		v.counters = c.Counters
	}
}

func (v *View) clone() *View {
	return &View{
		tenants: v.tenants.clone(), namespaces: v.namespaces.clone(), topics: v.topics.clone(), counts: v.counts.clone(),
		namespaceIDs: v.namespaceIDs.Clone(), lives: v.lives.Clone(), members: v.members.clone(), logs: v.logs.clone(),
		schemas: v.schemas.clone(), schemaBytes: v.schemaBytes,
		keyed: v.keyed.clone(), archive: v.archive,
		grants: v.grants.clone(), access: v.access, counters: v.counters, version: v.version, outdated: make(chan struct{}),
		policies: v.policies.clone(), groups: v.groups.clone(), remotes: v.remotes.clone(),
	}
}

func (v *View) snapshot() []byte {
	return records.Encode(&records.CatalogChange{
		Tenants: slices.Collect(v.tenants.under("")), Namespaces: slices.Collect(v.namespaces.under("")),
		Topics: slices.Collect(v.topics.under("")), Members: slices.Collect(v.members.under("")),
		Policies: v.storedPolicies(), ResourceGroups: slices.Collect(v.groups.under("")),
		Logs: slices.Collect(v.logs.under("")), Keyed: slices.Collect(v.keyed.under("")),
		Grants: slices.Collect(v.grants.under("")), Counters: v.counters, Version: v.version,
		Schemas: slices.Collect(v.schemas.under("")), Remotes: slices.Collect(v.remotes.under("")), Archive: v.archive,
	})
}

func replay(history persistence.History) (*View, error) {
	v := newView()
	return v, v.replay(history)
}

func (v *View) replay(history persistence.History) error {
	for _, data := range append([][]byte{history.Snapshot}, history.Events...) {
		var c records.CatalogChange
		if err := cmp.Or(c.UnmarshalVT(data), checkStored(&c)); err != nil {
			return fmt.Errorf("read the catalog: %w", err)
		}
		v.apply(&c)
	}
	return nil
}

// checkStored refuses what a View takes on trust, and would panic on when it is read.
func checkStored(c *records.CatalogChange) error {
	for _, t := range c.Topics {
		if _, err := names.ParseStored(t.Name); err != nil {
			return err
		}
	}
	for _, k := range c.Keyed {
		for _, in := range k.Inputs {
			if _, err := names.ParseTopic(in.Topic); err != nil {
				return err
			}
		}
	}
	for _, g := range c.Grants {
		if strings.Count(g.Name, grantJoint) < 3 {
			return fmt.Errorf("grant %.80q lacks a part of its name", g.Name)
		}
	}
	for _, s := range c.Schemas {
		if !s.Deleted && len(s.Fingerprint) != len(schema.Fingerprint{}) {
			return fmt.Errorf("schema %.80q has a fingerprint of %d bytes", s.Name, len(s.Fingerprint))
		}
	}
	return nil
}
