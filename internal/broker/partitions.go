package broker

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/topics"
)

// fanOut is how many topics one operation works on at once.
const fanOut = 32

// Members returns a topic's partitions, or the topic itself if it has none.
func (b *Broker) Members(name names.Topic) ([]names.Topic, error) {
	topic, err := b.Catalog.View().Topic(name)
	if topic.Partitions == 0 {
		return []names.Topic{name}, err
	}
	members := make([]names.Topic, topic.Partitions)
	for i := range members {
		members[i] = name.Partition(i)
	}
	return members, nil
}

// Each runs fn for every topic, several at once, and returns the first error.
func Each(list []names.Topic, fn func(i int, name names.Topic) error) error {
	var group errgroup.Group
	group.SetLimit(fanOut)
	for i, name := range list {
		group.Go(func() error { return fn(i, name) })
	}
	return group.Wait()
}

// TellMembers sends a request to each of a topic's Members, as with EachMember.
func (b *Broker) TellMembers(ctx context.Context, name names.Topic, request any, done fault.Kind) error {
	return b.EachMember(name, done, func(member names.Topic) error { return b.Tell(ctx, member, request) })
}

// EachMember runs fn for each of a topic's Members. An error of the kind done means
// that a member needed no change, and is returned only if none did. So an operation
// that was cut short can be repeated.
func (b *Broker) EachMember(name names.Topic, done fault.Kind, fn func(member names.Topic) error) error {
	members, err := b.Members(name)
	if err != nil {
		return err
	}
	unchanged := make([]error, len(members))
	err = Each(members, func(i int, member names.Topic) error {
		err := fn(member)
		if errors.Is(err, done) {
			unchanged[i], err = err, nil
		}
		return err
	})
	if err != nil || slices.Contains(unchanged, nil) {
		return err
	}
	return unchanged[0]
}

// Grow adds partitions to a topic. They have its durable subscriptions before
// any client can learn of them, so those miss nothing.
func (b *Broker) Grow(ctx context.Context, name names.Topic, partitions int) error {
	if err := b.Change(ctx, catalog.GrowTopic{Name: name, Partitions: partitions}); err != nil {
		return err
	}
	old, err := b.Members(name)
	if err != nil {
		return err
	}
	subscriptions, err := b.Subscriptions(ctx, name)
	if err != nil {
		return err
	}
	var added []names.Topic
	for i := len(old); i < partitions; i++ {
		added = append(added, name.Partition(i))
	}
	if err := b.copySubscriptions(ctx, subscriptions, added); err != nil {
		return err
	}
	if err := b.Change(ctx, catalog.GrowTopic{Name: name, Partitions: partitions, Announce: true}); err != nil {
		return err
	}
	// Whoever has subscribed meanwhile knew only the old partitions.
	late, err := b.Subscriptions(ctx, name)
	if err != nil {
		return err
	}
	late = slices.DeleteFunc(late, func(sub topics.SubscriptionStats) bool {
		return slices.ContainsFunc(subscriptions, func(copied topics.SubscriptionStats) bool { return copied.Name == sub.Name })
	})
	return b.copySubscriptions(ctx, late, added)
}

func (b *Broker) copySubscriptions(ctx context.Context, subscriptions []topics.SubscriptionStats, added []names.Topic) error {
	return Each(added, func(_ int, partition names.Topic) error {
		for _, sub := range subscriptions {
			if !sub.Durable {
				continue
			}
			spec := topics.NewSubscription{Name: sub.Name, Durable: true, Start: entry.Earliest, Replicated: sub.Replicated, Properties: sub.Properties}
			if err := b.Tell(ctx, partition, topics.CreateSubscription{Subscription: spec}); err != nil && !errors.Is(err, fault.Exists) {
				return err
			}
		}
		return nil
	})
}

// Subscriptions lists, by name, those that any of a topic's Members has.
func (b *Broker) Subscriptions(ctx context.Context, name names.Topic) ([]topics.SubscriptionStats, error) {
	members, err := b.Members(name)
	if err != nil {
		return nil, err
	}
	found := make([][]topics.SubscriptionStats, len(members))
	err = Each(members, func(i int, member names.Topic) error {
		stats, err := b.Stats(ctx, member)
		found[i] = stats.Subscriptions
		return err
	})
	all := slices.Concat(found...)
	slices.SortStableFunc(all, func(a, b topics.SubscriptionStats) int { return cmp.Compare(a.Name, b.Name) })
	return slices.CompactFunc(all, func(a, b topics.SubscriptionStats) bool { return a.Name == b.Name }), err
}
