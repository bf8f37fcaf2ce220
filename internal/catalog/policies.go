package catalog

import (
	"slices"

	"github.com/geminga-mq/geminga/internal/auth"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/policy"
	"github.com/geminga-mq/geminga/internal/records"
)

// maxPolicyBytes bounds what is set on one namespace, or on one topic and its subscriptions.
const maxPolicyBytes = 1 << 20

// policies are a record and what it says.
type policies struct {
	*records.Policies
	set policy.Set
}

// A Holder is what policies are set on: a namespace if Topic has no Local name,
// and otherwise that topic or one of its subscriptions.
type Holder struct {
	Topic        names.Topic
	Subscription string
}

// OnNamespace returns a namespace as a Holder.
func OnNamespace(name names.Namespace) Holder { return Holder{Topic: names.Topic{Namespace: name}} }

// Scope says which of the three the holder is.
func (h Holder) Scope() policy.Scope {
	switch {
	case h.Subscription != "":
		return policy.OnSubscription
	case h.Topic.Local != "":
		return policy.OnTopic
	}
	return policy.OnNamespace
}

// record names the record that has the holder's policies.
func (h Holder) record() string {
	if h.Scope() == policy.OnNamespace {
		return h.Topic.Namespace.String()
	}
	return h.Topic.String()
}

// Policies returns what is set on a holder itself, and what holds for it.
func (v *View) Policies(h Holder) (own, applied policy.Set, err error) {
	if v.tenants.get(h.Topic.Namespace.Tenant) == nil {
		return own, applied, errNoTenant
	}
	if own = v.policies.get(h.record()).set; h.Scope() == policy.OnNamespace {
		_, err = v.Namespace(h.Topic.Namespace)
		return own, own.Over(v.policies.get(everywhere).set), err
	}
	_, err = v.Topic(h.Topic)
	if applied = v.TopicPolicies(h.Topic); h.Scope() == policy.OnSubscription {
		return own.Own(h.Subscription), applied.For(h.Subscription), err
	}
	return own, applied, err
}

// TopicPolicies returns what holds for a topic, or would if it existed.
func (v *View) TopicPolicies(name names.Topic) (applied policy.Set) {
	if name.System() {
		return policy.OfSystemTopic(name)
	}
	for _, p := range v.layers(name) {
		applied = applied.Over(p.set)
	}
	return applied
}

// PolicyRecord returns all that is set on a namespace, or on a topic and its
// subscriptions, by policy.Row.Key, and a version that is higher after each change.
func (v *View) PolicyRecord(h Holder) (policy.Document, uint64) {
	doc, stored := policy.Document{}, v.policies.get(h.record())
	for key, value := range stored.GetValues() {
		doc[key] = value
	}
	return doc, stored.GetLatest()
}

// layers lists the records that concern a topic, the one that prevails first.
func (v *View) layers(name names.Topic) []policies {
	layers := []policies{v.policies.get(name.String())}
	if parent, index := name.Parent(); index >= 0 {
		layers = append(layers, v.policies.get(parent.String()))
	}
	return append(layers, v.policies.get(name.Namespace.String()), v.policies.get(everywhere))
}

// PolicyVersion returns the last version that changed a policy in the namespace
// that has the given id; 0 if none has.
func (v *View) PolicyVersion(namespace uint32) uint64 {
	return max(v.policies.get(v.namespaceOf(namespace).GetName()).GetLatest(), v.policies.get(everywhere).GetLatest())
}

// Concerned lists the incarnations of a bundle's stored topics for which a policy
// that acts on idle topics has changed after the given version.
func (v *View) Concerned(b names.Bundle, since uint64) []uint64 {
	ns, err := names.ParseNamespace(v.namespaceOf(b.Namespace).GetName())
	if err != nil {
		return nil // It has been deleted.
	}
	prefix := names.Topic{Domain: names.Persistent, Namespace: ns}.String()
	var prefixes []string
	if v.policies.get(ns.String()).GetIdle() > since {
		prefixes = []string{prefix}
	} else {
		for p := range v.policies.under(prefix) {
			if p.Idle > since {
				prefixes = append(prefixes, p.Name)
			}
		}
	}
	var found []uint64
	for _, prefix := range prefixes {
		for stored := range v.topics.under(prefix) {
			t := v.topicOf(stored)
			// Amid a split, b runs though the view lists its parent or its children.
			within := t.Partitions == 0 && b.Range.Contains(t.Key.Hash)
			if within && !t.Name.System() && slices.ContainsFunc(v.layers(t.Name), func(p policies) bool { return p.GetIdle() > since }) {
				found = append(found, stored.Incarnation)
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// FollowPolicies returns a function that gives a topic's policies, and whether
// they may differ from those of its last call. While they do not, it costs little.
//
// A topic that has grants of its own is never deleted as inactive: they would end
// with it, and lock its clients out.
func (c *Catalog) FollowPolicies(topic names.Ref) func() (policy.Set, bool) {
	var (
		viewed, changed uint64
		granted         bool
	)
	return func() (policy.Set, bool) {
		view := c.View()
		if view.version == viewed {
			return policy.Set{}, false
		}
		first, before, wasGranted := viewed == 0, changed, granted
		viewed, changed = view.version, view.PolicyVersion(topic.Key.Namespace)
		granted = view.grants.anyUnder(grantsOn(auth.OnTopic(topic.Name)))
		// A topic that is being deleted has lost its own policies, and must not fall back.
		if changed == before && granted == wasGranted && !first || view.Ended(topic.Key.Incarnation) {
			return policy.Set{}, false
		}
		applied := view.TopicPolicies(topic.Name)
		if rule := policy.InactiveTopics.In(applied); granted && rule.Delete {
			rule.Delete = false
			applied = policy.InactiveTopics.With(policy.Set{}, rule).Over(applied)
		}
		return applied, true
	}
}

func (v *View) applyPolicies(c *records.CatalogChange) {
	for _, p := range c.Policies {
		v.policies.put(policies{p, policy.Load(p.Values)})
	}
	for _, name := range slices.Concat(c.RemovedTopics, c.RemovedNamespaces) {
		v.policies.remove(name)
	}
	for _, g := range c.ResourceGroups {
		v.groups.put(g)
	}
	for _, name := range c.RemovedResourceGroups {
		v.groups.remove(name)
	}
}

func (v *View) storedPolicies() (all []*records.Policies) {
	for p := range v.policies.under("") {
		all = append(all, p.Policies)
	}
	return all
}
