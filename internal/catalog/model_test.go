package catalog

import (
	"maps"
	"slices"

	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
)

// A model is the catalog as plain maps.
type model struct {
	Tenants    map[string]Tenant
	Namespaces map[names.Namespace]modelNamespace
	Topics     map[names.Topic]modelTopic

	lastLife     uint64
	hadNamespace bool
}

type modelNamespace struct {
	Bundles int
	Grants  []Grant
}

type modelTopic struct {
	Partitions  int
	Incarnation uint64
	Created     int64
}

func newModel() *model {
	return &model{Tenants: map[string]Tenant{}, Namespaces: map[names.Namespace]modelNamespace{}, Topics: map[names.Topic]modelTopic{}}
}

func has[K comparable, V any](m map[K]V, key K) bool {
	_, ok := m[key]
	return ok
}

func anyKey[K comparable, V any](m map[K]V, match func(K) bool) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(m)), match)
}

// do returns the kind of the command's refusal, or nil.
func (m *model) do(command Command, now int64) error {
	switch c := command.(type) {
	case Seed:
		if !m.hadNamespace {
			m.Tenants[names.Default.Tenant] = Tenant{Name: names.Default.Tenant, Clusters: []string{c.Cluster}}
			return m.createNamespace(CreateNamespace{Name: names.Default, Bundles: c.Bundles})
		}
	case PutTenant:
		if exists := has(m.Tenants, c.Tenant.Name); exists != c.Update {
			return map[bool]error{true: fault.Exists, false: fault.NotFound}[exists]
		}
		m.Tenants[c.Tenant.Name] = c.Tenant
	case DeleteTenant:
		return remove(m.Tenants, c.Name, anyKey(m.Namespaces, func(ns names.Namespace) bool { return ns.Tenant == c.Name }))
	case CreateNamespace:
		return m.createNamespace(c)
	case DeleteNamespace:
		return remove(m.Namespaces, c.Name, anyKey(m.Topics, func(t names.Topic) bool { return t.Namespace == c.Name }))
	case CreateTopic:
		return m.createTopic(c, now)
	case GrowTopic:
		return m.grow(c, now)
	case DisbandTopic:
		if m.Topics[c.Name].Partitions > 0 {
			delete(m.Topics, c.Name)
		} else if !m.hasPartitions(c.Name) {
			return fault.NotFound
		}
	case ForgetTopic:
		maps.DeleteFunc(m.Topics, func(_ names.Topic, t modelTopic) bool { return t.Partitions == 0 && t.Incarnation == c.Incarnation })
	}
	return nil
}

func remove[K comparable, V any](m map[K]V, key K, used bool) error {
	switch {
	case !has(m, key):
		return fault.NotFound
	case used:
		return fault.NotEmpty
	}
	delete(m, key)
	return nil
}

func (m *model) createNamespace(c CreateNamespace) error {
	switch {
	case !has(m.Tenants, c.Name.Tenant):
		return fault.NotFound
	case has(m.Namespaces, c.Name):
		return fault.Exists
	case c.Bundles < 1:
		return fault.Invalid
	}
	m.Namespaces[c.Name], m.hadNamespace = modelNamespace{c.Bundles, c.Grants}, true
	return nil
}

func (m *model) createTopic(c CreateTopic, now int64) error {
	switch _, index := c.Name.Parent(); {
	case has(m.Topics, c.Name):
		return fault.Exists
	case !has(m.Namespaces, c.Name.Namespace) || index >= 0:
		return fault.NotFound
	case c.Partitions == 0:
		m.add(c.Name, now)
		return nil
	case m.hasPartitions(c.Name):
		return fault.Exists
	case c.Partitions < 0:
		return fault.Invalid
	}
	m.Topics[c.Name] = modelTopic{Partitions: c.Partitions, Created: now}
	return m.grow(GrowTopic{Name: c.Name, Partitions: c.Partitions}, now)
}

func (m *model) grow(c GrowTopic, now int64) error {
	t := m.Topics[c.Name]
	switch {
	case t.Partitions == 0:
		return fault.NotFound
	case c.Partitions < t.Partitions:
		return fault.Invalid
	case c.Announce:
		m.Topics[c.Name] = modelTopic{Partitions: c.Partitions, Created: t.Created}
	}
	for i := range c.Partitions {
		m.add(c.Name.Partition(i), now)
	}
	return nil
}

func (m *model) add(name names.Topic, now int64) {
	if !has(m.Topics, name) {
		m.lastLife++
		m.Topics[name] = modelTopic{Incarnation: m.lastLife, Created: now}
	}
}

func (m *model) hasPartitions(parent names.Topic) bool {
	return anyKey(m.Topics, func(t names.Topic) bool {
		of, index := t.Parent()
		return of == parent && index >= 0
	})
}
