package node

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/geminga-mq/geminga/internal/broker"
	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/policy"
)

// defaultPolicies returns what holds where neither a topic nor its namespace has a policy.
func defaultPolicies(b config.Broker) (set policy.Set) {
	creation := policy.TopicCreation{Allow: b.AutoCreateTopics, Type: policy.NonPartitioned}
	if b.AutoCreatePartitions > 0 {
		creation.Type, creation.Partitions = policy.Partitioned, &b.AutoCreatePartitions
	}
	set = policy.AutoTopicCreation.With(set, creation)
	set = policy.AutoSubscriptionCreation.With(set, policy.SubscriptionCreation{Allow: b.AutoCreateSubscriptions})
	set = policy.Deduplication.With(set, b.Deduplication)
	set = policy.MaxMessageSize.With(set, int64(b.MaxMessageSize))
	set = policy.MaxUnackedPerConsumer.With(set, int64(b.MaxUnackedPerConsumer))
	return policy.MaxUnackedPerSubscription.With(set, int64(b.MaxUnackedPerSubscription))
}

// seed creates the namespaces of the settings. One that exists is left as it is,
// or a restart would undo what an operator has set since.
func (n *life) seed(ctx context.Context, b *broker.Broker) error {
	var namespaces []catalog.CreateNamespace
	for _, ns := range n.cfg.Namespaces {
		name, nameErr := names.ParseNamespace(ns.Name)
		policies, err := config.StoredPolicies(ns)
		if err := cmp.Or(nameErr, err); err != nil {
			return err
		}
		namespaces = append(namespaces, catalog.CreateNamespace{Name: name, Bundles: b.Bundles, Policies: policies})
	}
	if err := b.Seed(ctx, namespaces); err != nil {
		return err
	}
	for _, ns := range namespaces {
		held := b.Policies(names.Topic{Namespace: ns.Name})
		for _, name := range slices.Sorted(maps.Keys(ns.Policies)) {
			if value := held.Applied(policy.Named(name)); !slices.Equal(value, ns.Policies[name]) {
				n.log.Warn("a policy in the settings has no effect, since its namespace exists; set it with `geminga admin namespaces`",
					"namespace", ns.Name.String(), "policy", name, "holds", string(value))
			}
		}
	}
	return nil
}
