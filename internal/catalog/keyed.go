package catalog

import (
	"cmp"
	"slices"
	"time"

	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/internal/work"
)

// maxKeyed is the most keyed actors that a cluster can have. Their shards never rest.
const maxKeyed = 1000

// A Keyed is a keyed actor's definition.
type Keyed struct {
	Name   names.Keyed
	Shards int
	Inputs []names.Topic
	// Leaving are inputs that are no longer read, whose subscriptions may be left.
	Leaving []names.Topic
	// Retired says that the actor is being deleted.
	Retired bool
}

// Keyed finds a keyed actor.
func (v *View) Keyed(name names.Keyed) (Keyed, error) {
	stored := v.keyed.get(name.String())
	if stored == nil {
		return Keyed{}, errNoKeyed(name)
	}
	k := Keyed{Name: name, Shards: int(stored.Shards), Retired: stored.Retired}
	for _, in := range stored.Inputs {
		topic, err := names.ParseTopic(in.Topic)
		if err != nil {
			panic(err) // Only parsed names are stored.
		}
		if in.Retired || stored.Retired {
			k.Leaving = append(k.Leaving, topic)
		} else {
			k.Inputs = append(k.Inputs, topic)
		}
	}
	return k, nil
}

func errNoKeyed(name names.Keyed) error {
	return fault.New(fault.NotFound, "keyed actor %s does not exist; its first worker creates it", name)
}

// KeyedIn lists a namespace's keyed actors in order.
func (v *View) KeyedIn(ns names.Namespace) (list []names.Keyed) {
	prefix := ns.String() + "/"
	for k := range v.keyed.under(prefix) {
		list = append(list, names.Keyed{Namespace: ns, Local: k.Name[len(prefix):]})
	}
	return list
}

// ReaderOf returns the name of some keyed actor that has an input which matches.
func (v *View) ReaderOf(match func(input names.Topic) bool) (actor string, found bool) {
	for k := range v.keyed.under("") {
		for _, in := range k.Inputs {
			if topic, err := names.ParseTopic(in.Topic); err == nil && match(topic) {
				return k.Name, true
			}
		}
	}
	return "", false
}

// DeclareKeyed creates a keyed actor and its shards, or adds the inputs that it
// lacks. Shards is 0 for as many as it has, or else the default.
type DeclareKeyed struct {
	Name   names.Keyed
	Shards int
	Inputs []names.Topic
}

// Check returns why v would refuse the declaration.
func (c DeclareKeyed) Check(v *View) error {
	_, err := c.decide(v, time.Time{})
	return err
}

func (c DeclareKeyed) decide(v *View, now time.Time) (*records.CatalogChange, error) {
	old := v.keyed.get(c.Name.String())
	k := &records.Keyed{Name: c.Name.String(), Shards: cmp.Or(uint32(c.Shards), old.GetShards(), work.DefaultShards), Inputs: slices.Clone(old.GetInputs())}
	leaving := old.GetRetired()
	for _, topic := range c.Inputs {
		if i := indexOfInput(k, topic); i < 0 {
			k.Inputs = append(k.Inputs, &records.KeyedInput{Topic: topic.String()})
		} else if k.Inputs[i].Retired {
			leaving = true
		}
	}
	switch {
	case v.namespaces.get(c.Name.Namespace.String()) == nil:
		return nil, fault.New(fault.NotFound, "keyed actor %s: namespace %s does not exist; create it first", c.Name, c.Name.Namespace)
	case leaving:
		return nil, fault.New(fault.Overloaded, "keyed actor %s is being reset; if that was cut short, run `geminga state reset` again", c.Name)
	case c.Shards < 0 || c.Shards > work.MaxShards:
		return nil, fault.New(fault.Invalid, "%d shards: a keyed actor has 1 to %d", c.Shards, work.MaxShards)
	case len(c.Inputs) == 0 || len(k.Inputs) > work.MaxInputs:
		return nil, fault.New(fault.Invalid, "keyed actor %s needs 1 to %d inputs, earlier ones counted", c.Name, work.MaxInputs)
	case old != nil && old.Shards != k.Shards:
		return nil, fault.New(fault.Invalid, "keyed actor %s has %d shards for good, not %d; ask for as many, or use another name", c.Name, old.Shards, k.Shards)
	case old != nil && len(old.Inputs) == len(k.Inputs):
		return &records.CatalogChange{}, nil
	case old != nil:
		return &records.CatalogChange{Keyed: []*records.Keyed{k}}, nil
	case v.keyed.len() >= maxKeyed:
		return nil, fault.New(fault.NotAllowed, "the cluster has the limit of %d keyed actors; delete some", maxKeyed)
	}
	shards := make([]names.Topic, k.Shards)
	for i := range shards {
		shards[i] = c.Name.Shard(i)
	}
	change, err := v.create(shards, now)
	if err != nil {
		return nil, err
	}
	change.Keyed = []*records.Keyed{k}
	return change, nil
}

func indexOfInput(k *records.Keyed, topic names.Topic) int {
	return slices.IndexFunc(k.Inputs, func(in *records.KeyedInput) bool { return in.Topic == topic.String() })
}

// RetireKeyed stops the reading of one of an actor's inputs or, if Input is nil,
// of all, and dooms the actor. ForgetKeyed follows once the subscriptions are gone.
type RetireKeyed struct {
	Name  names.Keyed
	Input *names.Topic
}

func (c RetireKeyed) decide(v *View, _ time.Time) (*records.CatalogChange, error) {
	old := v.keyed.get(c.Name.String())
	if old == nil {
		return nil, errNoKeyed(c.Name)
	}
	k := &records.Keyed{Name: old.Name, Shards: old.Shards, Inputs: slices.Clone(old.Inputs), Retired: old.Retired || c.Input == nil}
	if c.Input != nil {
		i := indexOfInput(k, *c.Input)
		if i < 0 {
			return nil, fault.New(fault.NotFound, "keyed actor %s has no input %s", c.Name, c.Input)
		}
		k.Inputs[i] = &records.KeyedInput{Topic: k.Inputs[i].Topic, Retired: true}
	}
	return &records.CatalogChange{Keyed: []*records.Keyed{k}}, nil
}

// ForgetKeyed removes what RetireKeyed has retired with the same fields, if it
// is still there. An actor's shards go with it.
type ForgetKeyed RetireKeyed

func (c ForgetKeyed) decide(v *View, _ time.Time) (*records.CatalogChange, error) {
	old, change := v.keyed.get(c.Name.String()), &records.CatalogChange{}
	switch {
	case old == nil:
	case c.Input != nil:
		if i := indexOfInput(old, *c.Input); i >= 0 && old.Inputs[i].Retired {
			inputs := slices.Delete(slices.Clone(old.Inputs), i, i+1)
			change.Keyed = []*records.Keyed{{Name: old.Name, Shards: old.Shards, Inputs: inputs, Retired: old.Retired}}
		}
	case old.Retired:
		change.RemovedKeyed = []string{old.Name}
		for i := range int(old.Shards) {
			change.RemovedTopics = append(change.RemovedTopics, c.Name.Shard(i).String())
		}
	}
	return change, nil
}
