package shards

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/broker"
	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/forward"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/topics"
)

// catalogPause keeps a busy catalog from keeping every shard busy.
const catalogPause = 50 * time.Millisecond

// A feed is the forwarder of one input partition.
type feed struct {
	partition string
	forwarder *forward.Forwarder
	child     *kit.Child
}

// A share is an input partition whose forwarder a shard runs.
type share struct {
	names.Ref
	input names.Topic
}

// sharesOf deals an actor's input partitions out to its shards. Only speed depends
// on the deal: a forwarder stores nothing, and two for one partition do no harm.
func sharesOf(view *catalog.View, k catalog.Keyed, shard int) (shares []share) {
	for _, input := range k.Inputs {
		whole, _ := view.Topic(input) // A deleted input is read again if it comes back.
		for i := range max(whole.Partitions, 1) {
			if (int(input.Hash()>>1)+i)%k.Shards != shard {
				continue
			}
			partition := whole
			if whole.Partitions > 0 {
				partition, _ = view.Topic(input.Partition(i))
			}
			if partition.Key.Incarnation != 0 {
				shares = append(shares, share{partition.Ref, input})
			}
		}
	}
	return shares
}

func (a *shard) watchCatalog() {
	view := a.cfg.Broker.Catalog.View()
	a.follow(view)
	kit.Go(a.host, func(ctx context.Context) (kit.Done, error) {
		select {
		case <-ctx.Done():
		case <-view.Outdated():
		}
		return kit.Done{}, nil
	}, func(kit.Done, error) { a.host.After(catalogPause, a.watchCatalog) })
}

func (a *shard) catchUp(version uint64) {
	view := a.cfg.Broker.Catalog.View()
	if view.Version() < version {
		a.host.Reply(fault.New(fault.Unavailable, "this node's copy of the catalog is behind; try again"))
		return
	}
	a.follow(view)
	a.host.Reply(kit.Done{})
}

// follow runs the forwarders that a view calls for, and no others.
func (a *shard) follow(view *catalog.View) {
	k, err := view.Keyed(a.core.actor)
	if err != nil || view.Ended(a.core.incarnation) {
		a.host.Stop() // Its bundle then erases it.
		return
	}
	if a.core.inputs = nil; k.Retired {
		// What is in the inbox is about to be erased, and is no dead letter.
		a.core.inputs = topicNames(k.Leaving)
	}
	a.core.inputs = append(a.core.inputs, topicNames(k.Inputs)...)
	shares := map[uint64]share{}
	for _, s := range sharesOf(view, k, a.core.index) {
		shares[s.Key.Incarnation] = s
	}
	for incarnation, f := range a.feeds {
		if _, kept := shares[incarnation]; !kept {
			f.child.Stop()
			delete(a.feeds, incarnation)
		}
	}
	for incarnation, s := range shares {
		if a.feeds[incarnation] == nil {
			a.feeds[incarnation] = a.startFeed(k, s)
		}
	}
}

func topicNames(list []names.Topic) (texts []string) {
	for _, name := range list {
		texts = append(texts, name.String())
	}
	return texts
}

func (a *shard) startFeed(k catalog.Keyed, s share) *feed {
	source := topics.Source{Incarnation: s.Key.Incarnation, Stream: k.Name.Subscription()}
	f := &feed{partition: s.Name.String(), forwarder: a.newForwarder(source)}
	r := router{shards: broker.ShardsOf(k), input: s.input.String(), partition: f.partition}
	f.child = a.host.Spawn(kit.Spec{
		Kind: "forwarder", Name: source.Stream, Topic: f.partition,
		New: func() kit.Actor { return forward.Follow(f.forwarder, r.route) },
	})
	return f
}

func (a *shard) status() Status {
	status := a.core.status()
	for _, f := range a.feeds {
		if b := f.forwarder.Blocked(); b != nil {
			status.Blocked = append(status.Blocked, Blocked{Input: f.partition, Blockage: *b})
		}
	}
	slices.SortStableFunc(status.Blocked, func(a, b Blocked) int { return cmp.Compare(a.Input, b.Input) })
	return status
}
