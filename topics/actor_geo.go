package topics

import (
	"context"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/names"
)

// startReplicator follows each start of a dispatcher.
func (a *topic) startReplicator(sub *subscription, p *pair, dispatcher kit.PID) {
	cluster, kept := names.ReplicatorOf(sub.name)
	if !kept {
		return
	}
	p.stopReplicator()
	outlet := Outlet{Cluster: cluster, Topic: a.cfg.Ref.Name, Incarnation: a.cfg.Ref.Key.Incarnation, Actor: a.host.Self(), Dispatcher: dispatcher, Reader: a.reader}
	p.replicator = a.host.Spawn(kit.Spec{
		Kind: "replicator", Name: cluster, Topic: outlet.Topic.String(), New: func() kit.Actor { return a.cfg.Replicator(outlet) },
	})
}

func (p *pair) stopReplicator() {
	if p.replicator != nil {
		p.replicator.Stop()
	}
}

func (a *topic) catchUp(e catchUp) {
	e.laggard.Dispatcher, e.laggard.Reader = a.dispatcher(e.subscription), a.reader
	answerWith(a.host, e.replyTo, func(ctx context.Context) (kit.Done, error) { return kit.Done{}, a.cfg.CatchUp(ctx, e.laggard) })
}

func (a *topic) rouse(e rouse) {
	if p := a.pairs[e.subscription]; p != nil {
		a.host.Send(p.replicator.PID(), Lead{})
	}
}
