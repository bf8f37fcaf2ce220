package catalog

import (
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/geminga-mq/geminga/internal/auth"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/records"
)

// maxTenants is the most tenants that a cluster can have.
const maxTenants = 100_000

// A Command asks for one atomic change.
type Command interface {
	decide(v *View, now time.Time) (*records.CatalogChange, error)
}

// Sync changes nothing. Once it is done, View holds every earlier change.
type Sync struct{}

func (Sync) decide(*View, time.Time) (*records.CatalogChange, error) {
	return &records.CatalogChange{}, nil
}

// PutTenant creates a tenant or, with Update, replaces one. Either way the tenant
// may then make maxTenantBundles bundles.
type PutTenant struct {
	Tenant Tenant
	Update bool
}

func (c PutTenant) decide(v *View, _ time.Time) (*records.CatalogChange, error) {
	switch exists := v.tenants.get(c.Tenant.Name) != nil; {
	case c.Update && !exists:
		return nil, errNoTenant
	case !c.Update && exists:
		return nil, fault.New(fault.Exists, "Tenant already exists")
	case !exists && v.tenants.len() >= maxTenants:
		return nil, fault.New(fault.NotAllowed, "the cluster has the limit of %d tenants; delete some", maxTenants)
	}
	tenant := &records.Tenant{Name: c.Tenant.Name, AdminRoles: slices.Clone(c.Tenant.AdminRoles), Clusters: slices.Clone(c.Tenant.Clusters)}
	return &records.CatalogChange{Tenants: []*records.Tenant{tenant}}, nil
}

// DeleteTenant removes a tenant that has no namespaces.
type DeleteTenant struct{ Name string }

func (c DeleteTenant) decide(v *View, _ time.Time) (*records.CatalogChange, error) {
	switch {
	case v.tenants.get(c.Name) == nil:
		return nil, errNoTenant
	case v.namespaces.anyUnder(c.Name + "/"):
		return nil, fault.New(fault.NotEmpty, "tenant %s still has namespaces; delete them first, or use force", c.Name)
	}
	return &records.CatalogChange{RemovedTenants: []string{c.Name}}, nil
}

// CreateNamespace creates a namespace with Bundles equal bundles.
type CreateNamespace struct {
	Name    names.Namespace
	Bundles int
	Grants  []Grant
	// Policies holds values from policy.Row.Parse, by the row's name.
	Policies map[string][]byte
}

func (c CreateNamespace) decide(v *View, _ time.Time) (*records.CatalogChange, error) {
	switch {
	case v.tenants.get(c.Name.Tenant) == nil:
		return nil, errNoTenant
	case v.namespaces.get(c.Name.String()) != nil:
		return nil, fault.New(fault.Exists, "Namespace already exists")
	case c.Bundles < 1 || c.Bundles > names.MaxBundles:
		return nil, fault.New(fault.Invalid, "%d bundles: a namespace starts with 1 to %d", c.Bundles, names.MaxBundles)
	case int(v.counters.Bundle)+c.Bundles > names.MaxBundleNumber:
		return nil, fault.New(fault.NotAllowed, "the cluster has created its limit of %d bundles; use an existing namespace", names.MaxBundleNumber)
	}
	tenant, err := v.charge(c.Name.Tenant, c.Bundles)
	if err != nil {
		return nil, err
	}
	counters := v.nextCounters()
	counters.Namespace++
	ns := &records.Namespace{Name: c.Name.String(), Id: counters.Namespace}
	for _, r := range names.Ranges(c.Bundles) {
		counters.Bundle++
		ns.Bundles = append(ns.Bundles, &records.Bundle{Number: counters.Bundle, Lo: r.Lo, Hi: r.Hi})
	}
	change, err := PutGrants{On: auth.OnNamespace(c.Name), Grants: c.Grants}.change(v)
	if err != nil {
		return nil, err
	}
	change.Tenants, change.Namespaces, change.Counters = []*records.Tenant{tenant}, []*records.Namespace{ns}, counters
	change.Policies, err = v.firstPolicies(c.Name, c.Policies)
	return change, err
}

func (v *View) nextCounters() *records.Counters {
	return proto.CloneOf(v.counters)
}

// DeleteNamespace removes a namespace that has no topics.
type DeleteNamespace struct{ Name names.Namespace }

func (c DeleteNamespace) decide(v *View, _ time.Time) (*records.CatalogChange, error) {
	if v.namespaces.get(c.Name.String()) == nil {
		return nil, errNoNamespace
	}
	if v.keyed.anyUnder(c.Name.String() + "/") {
		return nil, fault.New(fault.NotEmpty, "namespace %s still has keyed actors; delete them with `geminga state reset --all`, or use force", c.Name)
	}
	for _, domain := range names.Domains {
		if v.topics.anyUnder(names.Topic{Domain: domain, Namespace: c.Name}.String()) {
			return nil, fault.New(fault.NotEmpty, "namespace %s still has topics; delete them first, or use force", c.Name)
		}
	}
	return &records.CatalogChange{RemovedNamespaces: []string{c.Name.String()}}, nil
}

// Seed creates the tenant and namespace public/default in a new catalog. It
// changes no other, so that a deleted default stays deleted.
type Seed struct {
	Cluster  string
	Bundles  int
	Policies map[string][]byte
}

func (c Seed) decide(v *View, now time.Time) (*records.CatalogChange, error) {
	if v.counters.Namespace > 0 {
		return &records.CatalogChange{}, nil
	}
	tenant, seeded := &records.Tenant{Name: names.Default.Tenant, Clusters: []string{c.Cluster}}, newView()
	seeded.tenants.put(tenant)
	seeded.version = v.version
	return CreateNamespace{Name: names.Default, Bundles: c.Bundles, Policies: c.Policies}.decide(seeded, now)
}
