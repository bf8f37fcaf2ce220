package node

import (
	"context"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/coordinator"
	"github.com/geminga-mq/geminga/internal/idlers"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/shards"
	"github.com/geminga-mq/geminga/internal/throttle"
	"github.com/geminga-mq/geminga/internal/txn"
	"github.com/geminga-mq/geminga/persistence"
	"github.com/geminga-mq/geminga/topics"
)

// residents builds the actors that live in bundles, and gives them their ways to
// the rest of the node. Housekeeping can start one while the node is still
// joining, so each way waits until whole is closed.
type residents struct {
	*parts
	settings topics.Settings
	groups   *throttle.Groups
	idlers   *idlers.Bench
	whole    chan struct{}
}

// new is a cluster.NewTopic.
func (r residents) new(ref names.Ref, journal *persistence.Journal, bundle kit.PID, c *catalog.Catalog) kit.Actor {
	switch {
	case ref.Name.Domain == names.Shards:
		return shards.New(shards.Config{Ref: ref, Journal: journal, Broker: r.broker, Whole: r.whole, Refusal: r.sendRefusal})
	case ref.Name.Coordinates():
		return coordinator.New(coordinator.Config{
			Ref: ref, Journal: journal, Bundle: bundle, IdleTimeout: r.settings.IdleTimeout, Floor: c.View().TransactionFloor(), Tell: r.tell,
		})
	}
	settings := r.settings
	settings.Ended = func(incarnation uint64) bool { return c.View().Ended(incarnation) }
	return topics.New(topics.Config{
		Settings: settings, Ref: ref, Journal: journal, Bundle: bundle, Forget: r.forget, Disowned: r.disowned,
		Policies: c.FollowPolicies(ref), Group: groupsIn(r.groups, c), Replicator: r.geo.Replicator, CatchUp: r.geo.CatchUp, Idlers: r.idlers, Archive: r.archive,
		Bury: func(ctx context.Context, letter dispatchers.DeadLetter) error {
			return r.whenWhole(ctx, func() error { return r.deadLetters.Bury(ctx, ref.Key.Incarnation, letter) })
		},
	})
}

func (r residents) whenWhole(ctx context.Context, do func() error) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-r.whole:
		return do()
	}
}

func (r residents) forget(ctx context.Context, topic names.Ref) error {
	return r.whenWhole(ctx, func() error { return r.broker.Change(ctx, catalog.ForgetTopic{Incarnation: topic.Key.Incarnation}) })
}

func (r residents) tell(ctx context.Context, incarnation uint64, request any) error {
	return r.whenWhole(ctx, func() error { return r.broker.TellLife(ctx, incarnation, request) })
}

func (r residents) disowned(ctx context.Context, ids []txn.ID) (finished []txn.ID, err error) {
	err = r.whenWhole(ctx, func() (err error) {
		finished, err = r.broker.Disowned(ctx, ids)
		return err
	})
	return finished, err
}
