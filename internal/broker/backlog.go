package broker

import (
	"context"
	"errors"
	"slices"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/topics"
)

// AskSubscription sends a request to a subscription's dispatcher, and waits for
// its answer. The request may be sent more than once.
func AskSubscription[R any](ctx context.Context, b *Broker, topic names.Topic, subscription string, request any) (R, error) {
	return patiently(ctx, func(ctx context.Context) (none R, err error) {
		if topic.Domain != names.Persistent {
			return none, fault.New(fault.Unsupported, "%s stores nothing, and so has no backlog; use a persistent topic", topic)
		}
		// Its dispatchers know every entry that the topic had confirmed when it answered.
		stats, err := b.Stats(ctx, topic)
		if err != nil {
			return none, err
		}
		i := slices.IndexFunc(stats.Subscriptions, func(s topics.SubscriptionStats) bool { return s.Name == subscription })
		if i < 0 {
			return none, fault.New(fault.SubscriptionNotFound, "%s has no subscription %q", topic, subscription)
		}
		return kit.Ask[R](ctx, b.System, stats.Subscriptions[i].Dispatcher, request)
	})
}

// Weigh reads about maxBytes of the backlog of a subscription that Describe has named.
func (b *Broker) Weigh(ctx context.Context, topic names.Topic, sub topics.SubscriptionStats, maxBytes int64) (dispatchers.Weight, error) {
	request := dispatchers.Weigh{MaxBytes: maxBytes}
	direct, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	w, err := kit.Ask[dispatchers.Weight](direct, b.System, sub.Dispatcher, request)
	if errors.Is(err, fault.Unavailable) {
		return AskSubscription[dispatchers.Weight](ctx, b, topic, sub.Name, request)
	}
	return w, err
}

// Skip acks a subscription's first count unacked entries. It finds where they end
// first, so that a repeated request skips no others.
func (b *Broker) Skip(ctx context.Context, topic names.Topic, subscription string, count int64) error {
	end, err := AskSubscription[dispatchers.Place](ctx, b, topic, subscription, dispatchers.Unacked{After: count})
	if err != nil {
		return err
	}
	return b.Discard(ctx, topic, subscription, dispatchers.Discard{Before: end.ID})
}

// Discard acks entries of a subscription.
func (b *Broker) Discard(ctx context.Context, topic names.Topic, subscription string, which dispatchers.Discard) error {
	_, err := AskSubscription[kit.Done](ctx, b, topic, subscription, which)
	return err
}

// Expire acks a subscription's entries up to the first that was published at or
// after a time in Unix milliseconds. A delayed entry is as old as its due time.
func (b *Broker) Expire(ctx context.Context, topic names.Topic, subscription string, before int64) error {
	end, err := Ask[entry.ID](ctx, b, topic, topics.Locate{PublishTime: before, Compacted: true})
	if err != nil {
		return err
	}
	return b.Discard(ctx, topic, subscription, dispatchers.Discard{Before: end, SpareFrom: max(before, 1)})
}

// EachSubscription runs fn for each of a topic's subscriptions. One that goes
// meanwhile is no error.
func (b *Broker) EachSubscription(ctx context.Context, topic names.Topic, fn func(topics.SubscriptionStats) error) error {
	stats, err := b.Stats(ctx, topic)
	if err != nil {
		return err
	}
	for _, sub := range stats.Subscriptions {
		if err := fn(sub); err != nil && !errors.Is(err, fault.SubscriptionNotFound) {
			return err
		}
	}
	return nil
}
