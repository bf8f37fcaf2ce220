package catalog

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/persistence"
)

// Bundle is where the catalog keeps its journal. No namespace has its ids.
var Bundle = names.Bundle{Range: names.Ranges(1)[0]}

// Messages are those that a Catalog and its actor exchange.
var Messages = []any{
	outcome{}, Sync{}, Seed{}, PutTenant{}, DeleteTenant{}, CreateNamespace{}, DeleteNamespace{}, PutGrants{},
	CreateTopic{}, GrowTopic{}, DisbandTopic{}, ForgetTopic{}, PlanSplit{}, FinishSplit{},
	SetPolicy{}, SetSetting{}, ChangeProperties{}, PutGroup{}, DeleteGroup{}, PutRemote{}, DeleteRemote{},
	Found{}, Admit{}, SetMemberState{}, RecordLog{}, ForgetLog{},
	NameArchive{}, ClaimArchive{}, HoldArchive{},
	AddSchema{}, DeleteSchemas{},
	DeclareKeyed{}, RetireKeyed{}, ForgetKeyed{},
}

// An outcome answers a Command, with the version that shows its effect or cause.
type outcome struct {
	Version uint64
	Refusal *fault.Error
}

// A Catalog is a node's hold on the catalog. Any goroutine may use it.
type Catalog struct {
	system *kit.System
	store  *persistence.Store
	actor  func() kit.PID

	view       atomic.Pointer[View]
	publishing sync.Mutex

	following sync.Mutex
	follower  *persistence.Follower
	followed  *View
}

// New returns a catalog that is empty until its first Refresh. actor says where
// its actor runs at the moment.
func New(system *kit.System, store *persistence.Store, actor func() kit.PID) *Catalog {
	c := &Catalog{system: system, store: store, actor: actor, follower: store.Follow(persistence.Stream{})}
	c.view.Store(newView())
	return c
}

// Start runs the catalog of a single node.
func Start(system *kit.System, store *persistence.Store, log persistence.Log) (*Catalog, error) {
	c := New(system, store, nil)
	if err := c.Refresh(); err != nil {
		return nil, err
	}
	// Its actor publishes from now on, and a second copy of every topic would stay for nothing.
	c.follower, c.followed = store.Follow(persistence.Stream{}), nil
	c.actor = system.Spawn(kit.Spec{Kind: "catalog", Name: "catalog", New: func() kit.Actor { return c.NewActor(log) }}).PID
	return c, nil
}

// Offline runs commands on a catalog that is in no cluster and has no actor.
func Offline(ctx context.Context, system *kit.System, store *persistence.Store, commands []Command) error {
	log := persistence.NewLocalLog(store)
	defer log.Close()
	c, err := Start(system, store, log)
	if err != nil {
		return err
	}
	defer system.Send(c.actor(), stop{})
	for _, command := range commands {
		if err := c.Do(ctx, command); err != nil {
			return err
		}
	}
	return nil
}

// View returns the latest durable state that this node has.
func (c *Catalog) View() *View { return c.view.Load() }

// Refresh reads what has been applied to the store since the last time. Nothing
// may be writing to the catalog's bundle.
func (c *Catalog) Refresh() error {
	c.following.Lock()
	defer c.following.Unlock()
	history, whole, err := c.follower.Read()
	if err != nil || !whole && len(history.Events) == 0 {
		return err
	}
	if whole {
		c.followed = newView()
	}
	if err := c.followed.replay(history); err != nil {
		return err
	}
	c.publish(c.followed.clone())
	return nil
}

// Do makes a change. When it returns, View shows the change or the cause of its
// refusal. After fault.Unavailable the outcome is unknown.
func (c *Catalog) Do(ctx context.Context, command Command) error {
	answer, err := kit.Ask[outcome](ctx, c.system, c.actor(), command)
	if err != nil {
		return err
	}
	for view := c.View(); view.version < answer.Version; view = c.View() {
		select {
		case <-ctx.Done():
			return fault.New(fault.Unavailable, "this node's copy of the catalog is behind; try again")
		case <-view.outdated:
		}
	}
	if answer.Refusal != nil {
		return answer.Refusal
	}
	return nil
}

func (c *Catalog) publish(v *View) {
	c.publishing.Lock()
	defer c.publishing.Unlock()
	if v.version > c.View().version {
		close(c.view.Swap(v).outdated)
	}
}
