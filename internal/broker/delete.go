package broker

import (
	"context"
	"errors"
	"slices"

	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/topics"
)

// DeleteTopic deletes a topic that neither has partitions nor is one.
func (b *Broker) DeleteTopic(ctx context.Context, name names.Topic, force bool) error {
	view := b.Catalog.View()
	parent, index := name.Parent()
	if topic, _ := view.Topic(name); topic.Partitions > 0 {
		return fault.New(fault.NotAllowed, "%s is partitioned; delete it as a partitioned topic", name)
	}
	if whole, _ := view.Topic(parent); index >= 0 && index < whole.Partitions {
		return fault.New(fault.NotAllowed, "%s is a partition; delete the partitioned topic %s", name, parent)
	}
	return b.Tell(ctx, name, topics.Delete{Force: force})
}

// DeletePartitioned deletes a partitioned topic. If it is cut short, the
// partitions that are left stay whole, and calling it again deletes them.
func (b *Broker) DeletePartitioned(ctx context.Context, name names.Topic, force bool) error {
	if !force {
		err := Each(b.Catalog.View().PartitionsOf(name), func(_ int, partition names.Topic) error {
			stats, err := b.Describe(ctx, partition)
			consumed := slices.ContainsFunc(stats.Subscriptions, func(s topics.SubscriptionStats) bool { return s.Consumers > 0 })
			if consumed || len(stats.Producers) > 0 {
				return fault.New(fault.InUse, "%s has active producers or consumers; close them, or use force", partition)
			}
			for _, r := range stats.Replication {
				if r.Backlog > 0 {
					return fault.New(fault.InUse, "%s has messages that cluster %s may lack; wait for it, or use force", partition, r.Cluster)
				}
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	if err := b.Change(ctx, catalog.DisbandTopic{Name: name}); err != nil {
		return err
	}
	return b.deleteAll(ctx, b.Catalog.View().PartitionsOf(name))
}

func (b *Broker) deleteAll(ctx context.Context, list []names.Topic) error {
	return Each(list, func(_ int, name names.Topic) error {
		return unlessGone(b.Tell(ctx, name, topics.Delete{Force: true}))
	})
}

func unlessGone(err error) error {
	if errors.Is(err, fault.NotFound) {
		return nil
	}
	return err
}

// DeleteNamespace deletes a namespace, and with force its topics too.
func (b *Broker) DeleteNamespace(ctx context.Context, name names.Namespace, force bool) error {
	if force {
		for _, actor := range b.Catalog.View().KeyedIn(name) {
			if err := unlessGone(b.DeleteKeyed(ctx, actor, nil)); err != nil {
				return err
			}
		}
		var whole []names.Topic
		for _, domain := range names.Domains {
			for _, topic := range b.Catalog.View().Topics(name, domain) {
				if topic.Partitions == 0 {
					whole = append(whole, topic.Name)
				} else if err := unlessGone(b.Change(ctx, catalog.DisbandTopic{Name: topic.Name})); err != nil {
					return err
				}
			}
		}
		if err := b.deleteAll(ctx, whole); err != nil {
			return err
		}
	}
	for _, topic := range onlySystemTopics(b.Catalog.View(), name) {
		if err := unlessGone(b.Tell(ctx, topic, topics.Delete{Force: force})); err != nil {
			return err
		}
	}
	if err := b.Change(ctx, catalog.DeleteNamespace{Name: name}); err != nil {
		return err
	}
	b.Placement.Prune()
	return nil
}

// onlySystemTopics returns a namespace's system topics if it holds nothing else. The
// coordinators count as something else, since they have the outcomes of transactions.
func onlySystemTopics(view *catalog.View, name names.Namespace) (system []names.Topic) {
	if len(view.KeyedIn(name)) > 0 {
		return nil
	}
	for _, domain := range names.Domains {
		for _, topic := range view.Topics(name, domain) {
			if whole, _ := topic.Name.Parent(); !whole.System() || whole == names.Coordinators {
				return nil
			}
			system = append(system, topic.Name)
		}
	}
	return system
}

// DeleteTenant deletes a tenant, and with force all that it holds.
func (b *Broker) DeleteTenant(ctx context.Context, tenant string, force bool) error {
	if force {
		for _, name := range b.Catalog.View().Namespaces(tenant) {
			if err := unlessGone(b.DeleteNamespace(ctx, name, true)); err != nil {
				return err
			}
		}
	}
	return b.Change(ctx, catalog.DeleteTenant{Name: tenant})
}
