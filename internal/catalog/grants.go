package catalog

import (
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/geminga-mq/geminga/internal/auth"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/records"
)

// maxGrants is the most grants that a cluster can have.
const maxGrants = 1_000_000

// NoRole is the role of a grant that allows nothing, and only keeps a
// subscription's name closed. No caller can have it.
const NoRole = ""

// A Grant says what a role may do in some scope.
type Grant struct {
	Role    string
	Actions []string
}

// PutGrants replaces what some roles may do On a namespace, a topic, which need
// not exist yet, or a subscription's name throughout a namespace. A grant with no
// actions revokes. Grants end with their topic or namespace.
type PutGrants struct {
	On     auth.Scope
	Grants []Grant
}

func (c PutGrants) decide(v *View, _ time.Time) (*records.CatalogChange, error) {
	if v.namespaces.get(c.On.Topic.Namespace.String()) == nil {
		return nil, errNoNamespace
	}
	return c.change(v)
}

func (c PutGrants) change(v *View) (*records.CatalogChange, error) {
	change, count := &records.CatalogChange{}, v.grants.len()
	for _, g := range c.Grants {
		name := grantsOn(c.On) + g.Role
		if exists := v.grants.get(name) != nil; exists || len(g.Actions) > 0 {
			change.Grants = append(change.Grants, &records.Grant{Name: name, Actions: slices.Clone(g.Actions)})
			if !exists {
				count++
			} else if len(g.Actions) == 0 {
				count--
			}
		}
	}
	if count > maxGrants {
		return nil, fault.New(fault.NotAllowed, "the cluster has the limit of %d grants; revoke some, or grant on namespaces", maxGrants)
	}
	return change, nil
}

// A grant's name is its namespace, topic, subscription and role, joined by a
// byte that none of them can hold.
const grantJoint = "\x00"

// grantsOn returns how the names of a scope's grants begin.
func grantsOn(on auth.Scope) string {
	topic := ""
	if on.Topic.Local != "" {
		topic = on.Topic.String()
	}
	return on.Topic.Namespace.String() + grantJoint + topic + grantJoint + on.Subscription + grantJoint
}

func (v *View) applyGrants(c *records.CatalogChange) {
	changed := len(c.Grants)+len(c.Tenants)+len(c.RemovedTenants) > 0
	for _, g := range c.Grants {
		if v.grants.put(g); len(g.Actions) == 0 {
			v.grants.remove(g.Name)
		}
	}
	removeUnder := func(prefix string) {
		for _, g := range slices.Collect(v.grants.under(prefix)) {
			v.grants.remove(g.Name)
			changed = true
		}
	}
	for _, name := range c.RemovedNamespaces {
		removeUnder(name + grantJoint)
	}
	for _, name := range c.RemovedTopics {
		if topic, err := names.ParseTopic(name); err == nil {
			removeUnder(grantsOn(auth.OnTopic(topic)))
		}
	}
	if changed {
		v.access = c.Version
	}
}

// AccessVersion differs between two views if a role may do less in the later.
func (v *View) AccessVersion() uint64 { return v.access }

// Grants yields all grants in a namespace, each with its scope.
func (v *View) Grants(ns names.Namespace) iter.Seq2[auth.Scope, Grant] {
	return func(yield func(auth.Scope, Grant) bool) {
		for g := range v.grants.under(ns.String() + grantJoint) {
			parts, on := strings.SplitN(g.Name, grantJoint, 4), auth.OnNamespace(ns)
			if on.Subscription = parts[2]; parts[1] != "" {
				on.Topic, _ = names.ParseTopic(parts[1]) // Only parsed names are stored.
			}
			if !yield(on, Grant{Role: parts[3], Actions: slices.Clone(g.Actions)}) {
				return
			}
		}
	}
}

// Administers reports whether role is among a tenant's admin roles.
func (v *View) Administers(role, tenant string) bool {
	return slices.Contains(v.tenants.get(tenant).GetAdminRoles(), role)
}

// Granted reports whether a grant allows role an action in a scope. A
// subscription's name that is granted to some roles is closed to all others.
func (v *View) Granted(role string, action auth.Action, on auth.Scope) bool {
	ns := auth.OnNamespace(on.Topic.Namespace)
	if on.Subscription != "" {
		if reserved := grantsOn(auth.OnSubscription(ns.Topic, on.Subscription)); v.grants.anyUnder(reserved) && v.grants.get(reserved+role) == nil {
			return false
		}
	}
	whole, _ := on.Topic.Parent()
	return slices.ContainsFunc([]auth.Scope{ns, auth.OnTopic(whole), auth.OnTopic(on.Topic)}, func(on auth.Scope) bool {
		return slices.Contains(v.grants.get(grantsOn(on)+role).GetActions(), string(action))
	})
}
