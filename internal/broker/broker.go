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

// A Broker may be used from any goroutine.
type Broker struct {
	System    *kit.System
	Catalog   *catalog.Catalog
	Placement cluster.Placement

	// Cluster is the cluster's name, and Bundles a new namespace's default.
	Cluster string
	Bundles int
	// Defaults are the policies that the node's settings stand for.
	Defaults policy.Set
	// Transactions lets clients begin them.
	Transactions bool
}

// Policies returns all that holds for a topic, or would if it existed.
func (b *Broker) Policies(name names.Topic) policy.Set {
	return b.Catalog.View().TopicPolicies(name).Over(b.Defaults)
}

// Change runs a catalog command.
func (b *Broker) Change(ctx context.Context, command catalog.Command) error {
	_, err := patiently(ctx, func(ctx context.Context) (kit.Done, error) { return kit.Done{}, b.Catalog.Do(ctx, command) })
	return err
}

// ensure runs a command that creates something, unless that exists.
func (b *Broker) ensure(ctx context.Context, command catalog.Command) error {
	if err := b.Change(ctx, command); !errors.Is(err, fault.Exists) {
		return err
	}
	return nil
}

// Sync waits until this node's catalog holds every change made so far.
func (b *Broker) Sync(ctx context.Context) error {
	_, err := patiently(ctx, func(ctx context.Context) (kit.Done, error) { return kit.Done{}, b.Placement.Sync(ctx) })
	return err
}

// read answers from this node's catalog, but says that something does not exist
// only once that catalog is up to date.
func read[T any](ctx context.Context, b *Broker, find func(*catalog.View) (T, error)) (T, error) {
	found, err := find(b.Catalog.View())
	if err == nil {
		return found, nil
	}
	if err := b.Sync(ctx); err != nil {
		return found, err
	}
	return find(b.Catalog.View())
}
