package cluster

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	protocluster "github.com/asynkron/protoactor-go/cluster"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
)

const (
	// topicKind is the Proto.Actor cluster's kind whose identities are topics' full names.
	topicKind = "topic"
	// askTime is how long an owner has to answer before the census is read again.
	askTime = time.Second
	// recheck is how soon it is read again if it does not change.
	recheck = 20 * time.Millisecond
)

// lookup takes the Proto.Actor cluster from a topic to its bundle, that bundle's
// owner, and the topic's actor there.
type lookup struct{ member *Member }

// Get implements protocluster.IdentityLookup. It tries once, and returns nil if
// the topic or its owner is not there.
func (l lookup) Get(identity *protocluster.ClusterIdentity) *actor.PID {
	m := l.member
	name, err := names.ParseStored(identity.Identity)
	if err != nil || identity.Kind != topicKind {
		return nil
	}
	topic, _ := m.catalog.View().Topic(name)
	owner, says := m.census().owner(topic.Bundle.Number)
	if topic.Key.Incarnation == 0 || says == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(m.alive, askTime)
	defer cancel()
	pid, err := find(ctx, m.cfg.System, m.actors.Reach(owner.Placement), topic.Ref)
	if err != nil {
		return nil
	}
	return actor.NewPID(pid.Address, pid.ID)
}

// Nothing is cached, so the rest of protocluster.IdentityLookup has nothing to do.
func (lookup) RemovePid(*protocluster.ClusterIdentity, *actor.PID) {}
func (lookup) Setup(*protocluster.Cluster, []string, bool)         {}
func (lookup) Shutdown()                                           {}

// Find implements Placement. The cluster's lookup can neither wait nor say why it
// has failed, so when it does, the rest of this does both.
func (m *Member) Find(ctx context.Context, topic names.Ref) (found kit.PID, err error) {
	if pid := m.actors.Get(topic.Name.String(), topicKind); pid != nil {
		// It goes by the name, which may by now be another topic's.
		if _, lives := m.catalog.View().Incarnation(topic.Key.Incarnation); lives {
			return kit.PID{Address: pid.Address, ID: pid.Id}, nil
		}
	}
	owner, err := m.serving(ctx, topic.Bundle)
	if err != nil {
		return found, err
	}
	ctx, cancel := context.WithTimeout(ctx, askTime)
	defer cancel()
	return find(ctx, m.cfg.System, m.actors.Reach(owner.Placement), topic)
}

// Owner implements Placement.
func (m *Member) Owner(ctx context.Context, b names.Bundle) (*URLs, error) {
	owner, err := m.serving(ctx, b)
	if err != nil || owner.ID == m.id {
		return nil, err
	}
	return &owner.URLs, nil
}

// Destination implements Placement.
func (m *Member) Destination(b names.Bundle) URLs {
	if k := m.keeper(b.Number); k != nil {
		if h := k.handover.Load(); h != nil && time.Now().Before(h.until) {
			return h.urls
		}
	}
	return URLs{}
}

// serving waits for an owner that answers. A heartbeat can be seconds old, and a
// client that is sent to a dead node backs off for longer than a failover takes.
func (m *Member) serving(ctx context.Context, b names.Bundle) (node, error) {
	cause := errors.New("no node owns it")
	for {
		c, view := m.census(), m.catalog.View()
		_, logged := view.Log(b)
		switch owner, says := c.owner(b.Number); {
		case !view.Lists(b):
			return node{}, errMoving
		case says != nil:
			_, cause = askWithin[active](ctx, m, askTime, m.actors.Reach(owner.Placement), locate{b})
			if !errors.Is(cause, fault.Unavailable) {
				return owner, cause
			}
		case !logged:
			cause = m.birth(b, true)
		}
		select {
		case <-ctx.Done():
			return node{}, fault.New(fault.Unavailable, "bundle %s is not being served (%v); see `geminga cluster status`", b.Range, cmp.Or(m.Ready(), cause))
		case <-c.outdated:
		case <-time.After(recheck):
		}
	}
}

func (m *Member) catalogActor() kit.PID {
	if _, says := m.census().owner(catalog.Bundle.Number); says != nil {
		return m.actors.Reach(says.Actor)
	}
	return kit.PID{}
}

// Sync implements Placement.
func (m *Member) Sync(ctx context.Context) error { return m.step(ctx, catalog.Sync{}) }

// Prune implements Placement. Keepers see for themselves that a bundle is gone.
func (*Member) Prune() {}
