package catalog

import (
	"time"

	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/policy"
	"github.com/geminga-mq/geminga/internal/records"
)

// maxGroups is the most resource groups that a cluster can have.
const maxGroups = 1000

// Groups lists the resource groups' names in order.
func (v *View) Groups() []string { return v.groups.names() }

// Group finds a resource group.
func (v *View) Group(name string) (policy.Group, error) {
	g := v.groups.get(name)
	if g == nil {
		return policy.Group{}, fault.New(fault.NotFound, "resource group %.80q does not exist", name)
	}
	return policy.Group{
		PublishMessages: g.PublishMessages, PublishBytes: g.PublishBytes, DispatchMessages: g.DispatchMessages, DispatchBytes: g.DispatchBytes,
	}, nil
}

// PutGroup creates or replaces a resource group.
type PutGroup struct {
	Name  string
	Rates policy.Group
}

func (c PutGroup) decide(v *View, _ time.Time) (*records.CatalogChange, error) {
	if v.groups.get(c.Name) == nil && v.groups.len() >= maxGroups {
		return nil, fault.New(fault.NotAllowed, "the cluster has the limit of %d resource groups; delete some", maxGroups)
	}
	return &records.CatalogChange{ResourceGroups: []*records.ResourceGroup{{
		Name: c.Name, PublishMessages: c.Rates.PublishMessages, PublishBytes: c.Rates.PublishBytes,
		DispatchMessages: c.Rates.DispatchMessages, DispatchBytes: c.Rates.DispatchBytes,
	}}}, nil
}

// DeleteGroup removes a resource group that no namespace is in.
type DeleteGroup struct{ Name string }

func (c DeleteGroup) decide(v *View, _ time.Time) (*records.CatalogChange, error) {
	if _, err := v.Group(c.Name); err != nil {
		return nil, err
	}
	for ns := range v.namespaces.under("") {
		if policy.ResourceGroup.In(v.policies.get(ns.Name).set) == c.Name {
			return nil, fault.New(fault.InUse, "namespace %s is in resource group %s; remove it from the group first", ns.Name, c.Name)
		}
	}
	return &records.CatalogChange{RemovedResourceGroups: []string{c.Name}}, nil
}
