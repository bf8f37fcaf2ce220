package catalog

import (
	"bytes"
	"maps"
	"slices"
	"time"

	"github.com/geminga-mq/geminga/internal/auth"
	"github.com/geminga-mq/geminga/internal/fault"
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
			if t.Partitions == 0 && t.Bundle == b && !t.Name.System() && slices.ContainsFunc(v.layers(t.Name), func(p policies) bool { return p.GetIdle() > since }) {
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

// SetPolicy gives a policy a Value from policy.Row.Parse, or with none removes it.
type SetPolicy struct {
	On     Holder
	Policy string
	Value  []byte
}

func (c SetPolicy) decide(v *View, _ time.Time) (*records.CatalogChange, error) {
	row := policy.Named(c.Policy)
	if row == nil {
		return nil, fault.New(fault.Unsupported, "policy %q is unknown to the node that runs the catalog; upgrade it", c.Policy)
	}
	if _, _, err := v.Policies(c.On); err != nil {
		return nil, err
	}
	if c.On.Topic.System() {
		return nil, fault.New(fault.NotAllowed, "%s is a system topic, whose policies are fixed", c.On.Topic)
	}
	old, key, version := v.policies.get(c.On.record()), row.Key(c.On.Subscription), v.version+1
	if bytes.Equal(old.GetValues()[key], c.Value) {
		return &records.CatalogChange{}, nil
	}
	changed := &records.Policies{Name: c.On.record(), Values: map[string][]byte{}, Idle: old.GetIdle(), Latest: version}
	maps.Copy(changed.Values, old.GetValues())
	if changed.Values[key] = c.Value; len(c.Value) == 0 {
		delete(changed.Values, key)
	}
	if row.Idle {
		changed.Idle = version
	}
	change, set := &records.CatalogChange{Policies: []*records.Policies{changed}}, policy.Load(changed.Values)
	if c.On.Scope() != policy.OnNamespace {
		name := c.On.Topic.Namespace.String()
		ns := v.policies.get(name)
		change.Policies = append(change.Policies, &records.Policies{Name: name, Values: ns.GetValues(), Idle: ns.GetIdle(), Latest: version})
		for _, wider := range v.layers(c.On.Topic)[1:] {
			set = set.Over(wider.set)
		}
	}
	if len(c.Value) == 0 {
		return change, nil
	}
	if changed.SizeVT() > maxPolicyBytes {
		return nil, fault.New(fault.Invalid, "the policies of %s would pass the limit of %d bytes; remove some", changed.Name, maxPolicyBytes)
	}
	return change, v.checkPolicies(set, row)
}

// checkPolicies refuses a set for what is wrong with one of its rows.
func (v *View) checkPolicies(set policy.Set, row *policy.Row) error {
	if group, ok := policy.ResourceGroup.Lookup(set); ok && row == policy.ResourceGroup.Row && v.groups.get(group) == nil {
		return fault.New(fault.Invalid, "resource group %.80q does not exist; create it first", group)
	}
	return set.Check(row)
}

// firstPolicies returns the record of a new namespace's policies, if it has any.
func (v *View) firstPolicies(name names.Namespace, values map[string][]byte) ([]*records.Policies, error) {
	if len(values) == 0 {
		return nil, nil
	}
	set := policy.Load(values)
	for _, row := range policy.Rows() {
		if err := v.checkPolicies(set, row); err != nil {
			return nil, err
		}
	}
	return []*records.Policies{{Name: name.String(), Values: values, Latest: v.version + 1}}, nil
}

// checkRoom refuses topics past their namespace's limit.
func (v *View) checkRoom(topics []names.Topic) error {
	if len(topics) == 0 {
		return nil
	}
	ns, count := topics[0].Namespace, int64(len(topics))
	limit := policy.MaxTopics.In(v.TopicPolicies(topics[0]))
	if limit == 0 {
		return nil
	}
	if count+v.counts.get(ns.String()).topics > limit {
		return fault.New(fault.Invalid, "namespace %s may have %d topics, each partition counted; delete some, or raise max-topics-per-namespace", ns, limit)
	}
	return nil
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
