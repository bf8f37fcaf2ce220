package catalog

import (
	"bytes"
	"maps"
	"time"

	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/policy"
	"github.com/geminga-mq/geminga/internal/records"
)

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
