package catalog

import (
	"time"

	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/policy"
	"github.com/geminga-mq/geminga/internal/records"
)

const (
	// maxTopics is the most topics that a cluster can have, each partition counted.
	maxTopics = 1_000_000
	// maxNameBytes bounds the names of the topics that one write creates.
	maxNameBytes = 4 << 20
)

// errCoordinators keeps their counters, and what they have promised, for good.
var errCoordinators = fault.New(fault.NotAllowed, "%s holds the transaction coordinators, and can be neither deleted nor replaced", names.Coordinators)

// CreateTopic creates a topic and its Partitions, if it is to have any.
type CreateTopic struct {
	Name       names.Topic
	Partitions int
	Properties map[string]string
}

func (c CreateTopic) decide(v *View, now time.Time) (*records.CatalogChange, error) {
	change, err := c.create(v, now)
	if err != nil || len(c.Properties) == 0 {
		return change, err
	}
	value, err := storedProperties(c.Properties)
	change.Policies = append(change.Policies, &records.Policies{Name: c.Name.String(), Values: map[string][]byte{policy.Properties.Name: value}})
	return change, err
}

func (c CreateTopic) create(v *View, now time.Time) (*records.CatalogChange, error) {
	switch parent, index := c.Name.Parent(); {
	case v.namespaces.get(c.Name.Namespace.String()) == nil:
		return nil, errNoNamespaceFor(c.Name)
	case v.topics.get(c.Name.String()) != nil:
		return nil, fault.New(fault.Exists, "topic %s already exists", c.Name)
	case index >= 0:
		// Otherwise a client that reconnects would bring back what was deleted.
		return nil, fault.New(fault.NotFound,
			"create %s: that name is for partition %d of %s, which has no such partition; create or grow that topic, or use another name",
			c.Name, index, parent)
	case c.Partitions == 0 && c.Name == names.Coordinators:
		return nil, errCoordinators
	case c.Partitions == 0:
		return v.create([]names.Topic{c.Name}, now)
	case len(v.PartitionsOf(c.Name)) > 0:
		return nil, fault.New(fault.Exists, "partitions of an earlier %s are left; delete that partitioned topic again first", c.Name)
	}
	change, err := v.createPartitions(c.Name, c.Partitions, now)
	if err != nil {
		return nil, err
	}
	change.Topics = append(change.Topics, &records.Topic{Name: c.Name.String(), Partitions: uint32(c.Partitions), Created: now.UnixMilli()})
	return change, nil
}

// GrowTopic creates the partitions that a topic lacks. Clients learn of them
// only with Announce, so that subscriptions can be created in between.
type GrowTopic struct {
	Name       names.Topic
	Partitions int
	Announce   bool
}

func (c GrowTopic) decide(v *View, now time.Time) (*records.CatalogChange, error) {
	t := v.topics.get(c.Name.String())
	switch {
	case t.GetPartitions() == 0:
		return nil, NotPartitioned(c.Name)
	case c.Partitions < int(t.Partitions):
		return nil, fault.New(fault.Invalid, "%s has %d partitions and cannot shrink to %d; ask for more", c.Name, t.Partitions, c.Partitions)
	}
	change, err := v.createPartitions(c.Name, c.Partitions, now)
	if err == nil && c.Announce {
		change.Topics = append(change.Topics, &records.Topic{Name: t.Name, Partitions: uint32(c.Partitions), Created: t.Created})
	}
	return change, err
}

// NotPartitioned is the error for a name that is not that of a partitioned topic.
func NotPartitioned(name names.Topic) error {
	return fault.New(fault.NotFound, "no partitioned topic %s exists", name)
}

func (v *View) createPartitions(parent names.Topic, count int, now time.Time) (*records.CatalogChange, error) {
	if count < 1 || count > names.MaxPartitions || count*len(parent.String()) > maxNameBytes {
		return nil, fault.New(fault.Invalid, "%d partitions: %s can have 1 to %d",
			count, parent, min(names.MaxPartitions, maxNameBytes/len(parent.String())))
	}
	var missing []names.Topic
	for i := range count {
		if name := parent.Partition(i); v.topics.get(name.String()) == nil {
			missing = append(missing, name)
		}
	}
	return v.create(missing, now)
}

func (v *View) create(topics []names.Topic, now time.Time) (*records.CatalogChange, error) {
	if v.lives.Len()+len(topics) > maxTopics {
		return nil, fault.New(fault.NotAllowed, "the cluster has the limit of %d topics; delete some", maxTopics)
	}
	if err := v.checkRoom(topics); err != nil {
		return nil, err
	}
	change := &records.CatalogChange{Counters: v.nextCounters()}
	for _, name := range topics {
		change.Counters.Topic++
		change.Topics = append(change.Topics, &records.Topic{Name: name.String(), Incarnation: change.Counters.Topic, Created: now.UnixMilli()})
	}
	return change, nil
}

// DisbandTopic removes a partitioned topic, and leaves its partitions to be
// deleted one by one. If only those are left, it succeeds and changes nothing.
type DisbandTopic struct{ Name names.Topic }

func (c DisbandTopic) decide(v *View, _ time.Time) (*records.CatalogChange, error) {
	switch {
	case c.Name == names.Coordinators:
		return nil, errCoordinators
	case v.topics.get(c.Name.String()).GetPartitions() > 0:
		return &records.CatalogChange{RemovedTopics: []string{c.Name.String()}}, nil
	case len(v.PartitionsOf(c.Name)) == 0:
		return nil, NotPartitioned(c.Name)
	}
	return &records.CatalogChange{}, nil
}

// ForgetTopic ends a topic's life, if it has not ended. Only the topic itself
// asks for it, once it has stored its tombstone.
type ForgetTopic struct{ Incarnation uint64 }

func (c ForgetTopic) decide(v *View, _ time.Time) (*records.CatalogChange, error) {
	change := &records.CatalogChange{}
	if t, ok := v.lives.Get(&records.Topic{Incarnation: c.Incarnation}); ok {
		change.RemovedTopics = []string{t.Name}
	}
	return change, nil
}
