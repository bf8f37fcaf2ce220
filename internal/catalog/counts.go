package catalog

import (
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/policy"
	"github.com/geminga-mq/geminga/internal/records"
)

// A topicCount is how many of a namespace's topics count towards its limit. It is
// kept as they come and go, so that creating one does not cost by those that exist.
type topicCount struct {
	namespace string
	topics    int64
}

func (c topicCount) GetName() string { return c.namespace }

// count follows the coming (1) or going (-1) of a topic, which may be nil.
func (v *View) count(t *records.Topic, by int64) {
	if t == nil || t.Partitions > 0 {
		return
	}
	name, err := names.ParseStored(t.Name)
	if err != nil || name.System() || name.Domain == names.Shards {
		return
	}
	namespace := name.Namespace.String()
	if n := v.counts.get(namespace).topics + by; n > 0 {
		v.counts.put(topicCount{namespace, n})
	} else {
		v.counts.remove(namespace)
	}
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
