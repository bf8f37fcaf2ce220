package broker

import (
	"context"
	"errors"
	"slices"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/auth"
	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/coordinator"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/txn"
)

var errNoTransactions = fault.New(fault.NotAllowed, "transactions are off; set broker.transactions to true")

// offerCoordinators returns how many coordinators a client can use, and creates
// them for the first one that asks. None runs before it has a transaction.
func (b *Broker) offerCoordinators(ctx context.Context) (int, error) {
	if !b.Transactions {
		return 0, nil
	}
	if count := b.Coordinators(); count > 0 {
		return count, nil
	}
	if err := b.ensureNamespace(ctx, catalog.CreateNamespace{Name: names.System, Bundles: b.Bundles}); err != nil {
		return 0, err
	}
	if err := b.ensure(ctx, catalog.CreateTopic{Name: names.Coordinators, Partitions: coordinator.Count}); err != nil {
		return 0, err
	}
	topic, err := b.topic(ctx, names.Coordinators)
	return topic.Partitions, err
}

// Coordinators returns how many there are, by this node's catalog.
func (b *Broker) Coordinators() int {
	topic, _ := b.Catalog.View().Topic(names.Coordinators) // None, until the first use.
	return topic.Partitions
}

// ReachCoordinator returns why a client cannot begin transactions with a coordinator.
func (b *Broker) ReachCoordinator(ctx context.Context, index uint64) error {
	count, err := b.offerCoordinators(ctx)
	switch {
	case err != nil:
		return err
	case count == 0:
		return errNoTransactions
	case index >= uint64(count):
		return errNoCoordinator(index)
	}
	return nil
}

func errNoCoordinator(index uint64) error {
	return fault.New(fault.CoordinatorNotFound, "there is no transaction coordinator %d; ask for the partitions of %s", index, names.Coordinators)
}

// AskCoordinator sends a request to a coordinator, and waits for its answer.
func AskCoordinator[R any](ctx context.Context, b *Broker, index uint64, request any) (none R, err error) {
	if index >= names.MaxPartitions {
		return none, errNoCoordinator(index)
	}
	name := names.Coordinators.Partition(int(index))
	if _, err := b.topic(ctx, name); errors.Is(err, fault.NotFound) {
		return none, errNoCoordinator(index)
	}
	return Ask[R](ctx, b, name, request)
}

// JoinTxn adds a topic to a transaction or, if it is named, a subscription of it.
func (b *Broker) JoinTxn(ctx context.Context, id txn.ID, caller auth.Caller, topic, subscription string) error {
	name, err := names.ParseTopic(topic)
	if err != nil {
		return err
	}
	rule := auth.Produce
	if subscription != "" {
		if err := names.CheckSubscription(subscription); err != nil {
			return err
		}
		rule = auth.Consume
	}
	if err := b.Authorize(ctx, caller, rule, auth.OnSubscription(name, subscription)); err != nil {
		return err
	}
	found, err := b.topic(ctx, name)
	switch {
	case err != nil:
		return err
	case found.Partitions > 0:
		return fault.New(fault.NotAllowed, "%s is partitioned; add its partitions to the transaction, such as %s", name, name.Partition(0).Local)
	case name.System():
		return fault.New(fault.NotAllowed, "%s is the node's own, and takes part in no transaction", name)
	}
	participant := coordinator.Participant{Topic: topic, Incarnation: found.Key.Incarnation, Subscription: subscription}
	_, err = AskCoordinator[kit.Done](ctx, b, id.Coordinator, coordinator.Join{Number: id.Number, Caller: caller, Participant: participant})
	return err
}

// EndTxn commits or aborts a transaction.
func (b *Broker) EndTxn(ctx context.Context, id txn.ID, caller auth.Caller, commit bool) error {
	_, err := AskCoordinator[kit.Done](ctx, b, id.Coordinator, coordinator.End{Number: id.Number, Caller: caller, Commit: commit})
	return err
}

// TellLife is Tell for one life of a topic. The error is fault.NotFound only if
// that life is over.
func (b *Broker) TellLife(ctx context.Context, incarnation uint64, request any) error {
	_, err := patiently(ctx, func(ctx context.Context) (done kit.Done, err error) {
		view := b.Catalog.View()
		if view.Ended(incarnation) {
			return done, fault.New(fault.NotFound, "the topic has been deleted")
		}
		ref, ok := view.Incarnation(incarnation)
		if !ok {
			return done, fault.New(fault.Unavailable, "this node has not yet heard of the topic; try again")
		}
		pid, err := b.Placement.Find(ctx, ref)
		if err != nil {
			return done, fault.New(fault.Unavailable, "%s: %v", ref.Name, err)
		}
		return kit.Ask[kit.Done](ctx, b.System, pid, request)
	})
	return err
}

// Disowned returns those of the transactions, which are in order, that their
// coordinators have finished with. With an error it may still return some.
func (b *Broker) Disowned(ctx context.Context, ids []txn.ID) (gone []txn.ID, err error) {
	for len(ids) > 0 {
		index, pending := ids[0].Coordinator, map[txn.ID]bool{}
		var numbers []uint64
		for ; len(ids) > 0 && ids[0].Coordinator == index; ids = ids[1:] {
			numbers = append(numbers, ids[0].Number)
		}
		report, failed := AskCoordinator[coordinator.Report](ctx, b, index, coordinator.Inspect{Numbers: numbers})
		if failed != nil {
			err = failed
			continue
		}
		for _, x := range report.Transactions {
			pending[x.ID] = x.Status != coordinator.Committed
		}
		for _, number := range numbers {
			gone = append(gone, txn.ID{Coordinator: index, Number: number})
		}
		gone = slices.DeleteFunc(gone, func(id txn.ID) bool { return pending[id] })
	}
	return gone, err
}
