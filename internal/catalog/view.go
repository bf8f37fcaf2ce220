package catalog

import (
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/google/btree"

	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/records"
)

// A Tenant owns namespaces.
type Tenant struct {
	Name                 string
	AdminRoles, Clusters []string
}

// A Namespace owns topics, which it divides among its bundles.
type Namespace struct {
	Name    names.Namespace
	Bundles []names.Bundle
}

// A Topic has Partitions, each a Topic of its own, or else a whole Ref.
type Topic struct {
	names.Ref
	Partitions int
	Created    time.Time
}

// A View is the catalog at one moment. Any goroutine may read it.
type View struct {
	tenants      table[*records.Tenant]
	namespaces   table[*records.Namespace]
	topics       table[*records.Topic]
	counts       table[topicCount]
	namespaceIDs *btree.BTreeG[*records.Namespace]
	// lives holds the topics that have an incarnation, by it.
	lives       *btree.BTreeG[*records.Topic]
	members     table[*records.Member]
	logs        table[*records.Log]
	keyed       table[*records.Keyed]
	schemas     table[*records.SchemaVersion]
	schemaBytes int
	policies    table[policies]
	groups      table[*records.ResourceGroup]
	remotes     table[*records.Remote]
	grants      table[*records.Grant]
	archive     *records.ArchiveSite
	counters    *records.Counters
	access      uint64 // the version that last changed what roles may do
	version     uint64
	outdated    chan struct{}
}

func newView() *View {
	return &View{
		tenants: newTable[*records.Tenant](), namespaces: newTable[*records.Namespace](), topics: newTable[*records.Topic](),
		namespaceIDs: btree.NewG(degree, func(a, b *records.Namespace) bool { return a.Id < b.Id }),
		lives:        btree.NewG(degree, func(a, b *records.Topic) bool { return a.Incarnation < b.Incarnation }),
		members:      newTable[*records.Member](), logs: newTable[*records.Log](),
		counts:   newTable[topicCount](),
		keyed:    newTable[*records.Keyed](),
		schemas:  newTable[*records.SchemaVersion](),
		policies: newTable[policies](), groups: newTable[*records.ResourceGroup](), remotes: newTable[*records.Remote](),
		grants: newTable[*records.Grant](), counters: &records.Counters{}, outdated: make(chan struct{}),
	}
}

// Version counts the changes that the view holds.
func (v *View) Version() uint64 { return v.version }

// Outdated is closed once there is a newer view.
func (v *View) Outdated() <-chan struct{} { return v.outdated }

// Tenants lists the tenants' names in order.
func (v *View) Tenants() []string { return v.tenants.names() }

// Tenant finds a tenant.
func (v *View) Tenant(name string) (Tenant, error) {
	t := v.tenants.get(name)
	if t == nil {
		return Tenant{}, errNoTenant
	}
	return Tenant{Name: name, AdminRoles: slices.Clone(t.AdminRoles), Clusters: slices.Clone(t.Clusters)}, nil
}

// Pulsar's admin clients compare these two texts.
var (
	errNoTenant    = fault.New(fault.NotFound, "Tenant does not exist")
	errNoNamespace = fault.New(fault.NotFound, "Namespace does not exist")
)

// Namespaces lists a tenant's namespaces in order.
func (v *View) Namespaces(tenant string) []names.Namespace {
	var list []names.Namespace
	for ns := range v.namespaces.under(tenant + "/") {
		list = append(list, names.Namespace{Tenant: tenant, Local: ns.Name[len(tenant)+1:]})
	}
	return list
}

// Namespace finds a namespace.
func (v *View) Namespace(name names.Namespace) (Namespace, error) {
	stored := v.namespaces.get(name.String())
	if stored == nil {
		return Namespace{}, errNoNamespace
	}
	ns := Namespace{Name: name}
	for _, b := range stored.Bundles {
		ns.Bundles = append(ns.Bundles, b.In(stored.Id))
	}
	return ns, nil
}

// Topic finds a topic, partitioned or not.
func (v *View) Topic(name names.Topic) (Topic, error) {
	if stored := v.topics.get(name.String()); stored != nil {
		return v.topicOf(stored), nil
	}
	if v.namespaces.get(name.Namespace.String()) == nil {
		return Topic{}, errNoNamespaceFor(name)
	}
	return Topic{}, fault.New(fault.NotFound, "topic %s does not exist; create it first", name)
}

// errNoNamespaceFor is the error for a topic whose namespace is missing.
func errNoNamespaceFor(name names.Topic) error {
	return fault.New(fault.NotFound, "%s: namespace %s does not exist; create it first", name, name.Namespace)
}

// Incarnation finds the topic that has the given life, unless that has ended.
func (v *View) Incarnation(incarnation uint64) (names.Ref, bool) {
	stored, ok := v.lives.Get(&records.Topic{Incarnation: incarnation})
	if !ok {
		return names.Ref{}, false
	}
	return v.topicOf(stored).Ref, true
}

// Ended reports whether a topic's life is known to be over. On a node whose view
// is behind, a topic that is missing may instead be new.
func (v *View) Ended(incarnation uint64) bool {
	return incarnation <= v.counters.Topic && !v.lives.Has(&records.Topic{Incarnation: incarnation})
}

// Topics lists a namespace's topics of one domain in order: the partitioned
// ones, their partitions and all others.
func (v *View) Topics(ns names.Namespace, domain names.Domain) []Topic {
	var list []Topic
	for stored := range v.topics.under(names.Topic{Domain: domain, Namespace: ns}.String()) {
		list = append(list, v.topicOf(stored))
	}
	return list
}

// TopicNames yields in order the full name of every topic that can hold
// messages: partitions, but not the topics that they are partitions of.
func (v *View) TopicNames() iter.Seq[string] {
	return func(yield func(string) bool) {
		for stored := range v.topics.under("") {
			if stored.Partitions == 0 && !yield(stored.Name) {
				return
			}
		}
	}
}

// PartitionsOf lists the topics that are named as partitions of parent, whether
// it exists and counts them or not.
func (v *View) PartitionsOf(parent names.Topic) []names.Topic {
	var list []names.Topic
	for stored := range v.topics.under(strings.TrimSuffix(parent.Partition(0).String(), "0")) {
		name := v.topicOf(stored).Name
		if of, index := name.Parent(); of == parent && index >= 0 {
			list = append(list, name)
		}
	}
	return list
}

func (v *View) topicOf(stored *records.Topic) Topic {
	name, err := names.ParseStored(stored.Name)
	if err != nil {
		panic(err) // Only parsed names are stored.
	}
	t := Topic{Ref: names.Ref{Name: name}, Partitions: int(stored.Partitions), Created: time.UnixMilli(stored.Created)}
	if t.Partitions == 0 {
		t.Bundle, _ = v.BundleOf(name) // A topic's namespace outlives it.
		t.Key = names.Key{Namespace: t.Bundle.Namespace, Hash: name.Hash(), Incarnation: stored.Incarnation}
	}
	return t
}
