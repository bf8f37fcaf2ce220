package broker

import (
	"context"
	"errors"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/cluster"
	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/policy"
)

func (b *Broker) topic(ctx context.Context, name names.Topic) (catalog.Topic, error) {
	return read(ctx, b, func(v *catalog.View) (catalog.Topic, error) { return v.Topic(name) })
}

// Bundle returns the bundle that a topic is in, or would be.
func (b *Broker) Bundle(ctx context.Context, name names.Topic) (names.Bundle, error) {
	return read(ctx, b, func(v *catalog.View) (names.Bundle, error) { return v.BundleOf(name) })
}

// Lookup waits until a node serves a topic's bundle, and returns that node's
// addresses, or nil if it is this one.
func (b *Broker) Lookup(ctx context.Context, name names.Topic) (*cluster.URLs, error) {
	return patiently(ctx, func(ctx context.Context) (*cluster.URLs, error) {
		bundle, err := b.Bundle(ctx, name)
		if err != nil {
			return nil, err
		}
		return b.Placement.Owner(ctx, bundle)
	})
}

// Partitions returns a topic's partition count, or 0 if it has none. With
// create, a missing topic is no error: it is created now if it is to have
// partitions, and otherwise by its first producer or consumer.
func (b *Broker) Partitions(ctx context.Context, name names.Topic, create bool) (int, error) {
	if name == names.Coordinators {
		return b.offerCoordinators(ctx)
	}
	topic, err := b.topic(ctx, name)
	if _, noNamespace := b.Catalog.View().BundleOf(name); !errors.Is(err, fault.NotFound) || !create || noNamespace != nil {
		return topic.Partitions, err
	}
	auto := policy.AutoTopicCreation.In(b.Policies(name))
	if _, index := name.Parent(); !auto.Allow || auto.Count() == 0 || index >= 0 {
		return 0, nil
	}
	if err := b.ensure(ctx, catalog.CreateTopic{Name: name, Partitions: auto.Count()}); err != nil {
		return 0, err
	}
	topic, err = b.Catalog.View().Topic(name)
	return topic.Partitions, err
}

// Open returns a topic's actor. With create it creates a missing topic, if its
// policies allow that. The actor may stop at any time: watch it.
func (b *Broker) Open(ctx context.Context, name names.Topic, create bool) (kit.PID, error) {
	return patiently(ctx, func(ctx context.Context) (kit.PID, error) { return b.open(ctx, name, create) })
}

func (b *Broker) open(ctx context.Context, name names.Topic, create bool) (kit.PID, error) {
	topic, err := b.topic(ctx, name)
	if errors.Is(err, fault.NotFound) && create && policy.AutoTopicCreation.In(b.Policies(name)).Allow {
		if err = b.ensure(ctx, catalog.CreateTopic{Name: name}); err == nil {
			topic, err = b.Catalog.View().Topic(name)
		}
	}
	switch {
	case err != nil:
		return kit.PID{}, err
	case topic.Partitions > 0:
		return kit.PID{}, fault.New(fault.NotAllowed, "%s is partitioned; name one of its partitions, such as %s", name, name.Partition(0).Local)
	}
	return b.Placement.Find(ctx, topic.Ref)
}

// Ask sends a request to an existing topic, and waits for its answer.
func Ask[R any](ctx context.Context, b *Broker, name names.Topic, request any) (R, error) {
	return patiently(ctx, func(ctx context.Context) (none R, err error) {
		pid, err := b.open(ctx, name, false)
		if err != nil {
			return none, err
		}
		return kit.Ask[R](ctx, b.System, pid, request)
	})
}

// Tell is Ask for a request that has no result.
func (b *Broker) Tell(ctx context.Context, name names.Topic, request any) error {
	_, err := Ask[kit.Done](ctx, b, name, request)
	return err
}
