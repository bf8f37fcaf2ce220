package broker

import (
	"context"
	"log/slog"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/cluster"
	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/persistence"
	"github.com/geminga-mq/geminga/topics"
)

// A roll is a topic that only lists its subscriptions.
type roll struct {
	host  *kit.Host
	stats topics.Stats
}

func (r *roll) Start(h *kit.Host) { r.host = h }
func (r *roll) Stop()             {}

func (r *roll) Receive(msg any) {
	switch msg := msg.(type) {
	case topics.Describe:
		r.host.Reply(r.stats)
	case topics.CreateSubscription:
		r.stats.Subscriptions = append(r.stats.Subscriptions, topics.SubscriptionStats{Name: msg.Subscription.Name, Durable: true})
		r.host.Reply(kit.Done{})
	}
}

type fakePlacement struct {
	cluster.Placement
	find func(names.Topic) kit.PID
}

func (p fakePlacement) Find(_ context.Context, topic names.Ref) (kit.PID, error) {
	return p.find(topic.Name), nil
}

func TestNewPartitionsGetASubscriptionThatIsMadeMeanwhile(t *testing.T) {
	ctx, quiet := t.Context(), slog.New(slog.DiscardHandler)
	store, err := persistence.Open(persistence.Options{FS: vfs.NewMem(), Dir: "data", Node: "a", EngineMemory: 8 << 20, Log: quiet})
	require.NoError(t, err)
	defer store.Close()
	log := persistence.NewLocalLog(store)
	defer log.Close()
	b := &Broker{System: kit.NewSystem(quiet)}
	defer b.System.Close()
	b.Catalog, err = catalog.Start(b.System, store, log)
	require.NoError(t, err)

	name := names.Topic{Domain: names.Persistent, Namespace: names.Default, Local: "t"}
	require.NoError(t, b.Change(ctx, catalog.PutTenant{Tenant: catalog.Tenant{Name: names.Default.Tenant}}))
	require.NoError(t, b.Change(ctx, catalog.CreateNamespace{Name: names.Default, Bundles: 1}))
	require.NoError(t, b.Change(ctx, catalog.CreateTopic{Name: name, Partitions: 1}))
	subscribe := func(subscription string) {
		create := topics.CreateSubscription{Subscription: topics.NewSubscription{Name: subscription, Durable: true}}
		assert.NoError(t, b.TellMembers(ctx, name, create, fault.Exists))
	}
	spawn := func() kit.PID {
		return b.System.Spawn(kit.Spec{Kind: "topic", New: func() kit.Actor { return &roll{} }}).PID()
	}
	old, added, meanwhile := spawn(), spawn(), sync.OnceFunc(func() { subscribe("late") })
	b.Placement = fakePlacement{find: func(partition names.Topic) kit.PID {
		if partition == name.Partition(0) {
			return old
		}
		meanwhile()
		return added
	}}

	subscribe("early")
	require.NoError(t, b.Grow(ctx, name, 2))
	stats, err := b.Stats(ctx, name.Partition(1))
	require.NoError(t, err)
	require.Equal(t, []topics.SubscriptionStats{{Name: "early", Durable: true}, {Name: "late", Durable: true}}, stats.Subscriptions)
}
