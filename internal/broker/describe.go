package broker

import (
	"context"
	"slices"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/topics"
)

// Stats returns a topic's own, starting its actors if need be.
func (b *Broker) Stats(ctx context.Context, name names.Topic) (topics.Stats, error) {
	return Ask[topics.Stats](ctx, b, name, topics.Describe{})
}

// A Description is a topic's stats and those of its subscriptions' dispatchers,
// in the same order. Each was read at its own moment.
type Description struct {
	topics.Stats
	Dispatchers []dispatchers.Stats
}

// Describe is Stats with those of the dispatchers.
func (b *Broker) Describe(ctx context.Context, name names.Topic) (Description, error) {
	return patiently(ctx, func(ctx context.Context) (Description, error) {
		stats, err := b.Stats(ctx, name)
		if err != nil {
			return Description{}, err
		}
		if slices.ContainsFunc(stats.Replication, func(r topics.ReplicationStats) bool { return r.Starting }) {
			return Description{}, fault.New(fault.Unavailable, "a replicator of %s is starting; try again", name)
		}
		d := Description{Stats: stats}
		d.Subscriptions = nil
		for _, sub := range stats.Subscriptions {
			delivery, err := kit.Ask[dispatchers.Stats](ctx, b.System, sub.Dispatcher, dispatchers.Describe{})
			switch {
			case err == nil:
				d.Subscriptions, d.Dispatchers = append(d.Subscriptions, sub), append(d.Dispatchers, delivery)
			case sub.Durable: // A reader may simply have left.
				return Description{}, err
			}
		}
		return d, nil
	})
}
