package cluster

import (
	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/names"
)

type (
	// move asks a bundle's owner to hand it to the node of the id To. It is not answered.
	move struct {
		Bundle    names.Bundle
		To, Cause string
	}
)

// messages are this package's that cross nodes.
var messages = []any{
	locate{}, activate{}, active{}, move{}, donate{}, nextPage{}, page{},
	openCut{}, hold{}, held{}, release{}, cutPage{}, endCut{},
}

// The usher is a member's placement actor: the one whose PID the others know.
type usher struct {
	member *Member
	host   *kit.Host
}

func (a *usher) Start(h *kit.Host) { a.host = h }

func (a *usher) Stop() {}

func (a *usher) Receive(msg any) {
	switch msg := msg.(type) {
	case locate:
		a.host.Reply(a.locate(msg.Bundle))
	case move:
		if k := a.member.keeper(msg.Bundle.Number); k != nil {
			select {
			case k.wishes <- msg:
			default: // Whoever asks goes on asking.
			}
		}
	case donate:
		a.host.Reply(active{a.host.Spawn(donorSpec(a.member.cfg.Store, msg.Bundle)).PID()})
	case openCut:
		a.host.Reply(active{a.host.Spawn(holderSpec(holder{member: a.member})).PID()})
	}
}

func (a *usher) locate(b names.Bundle) any {
	k := a.member.keeper(b.Number)
	if k == nil {
		return errMoving
	}
	k.shared.Lock()
	defer k.shared.Unlock()
	if k.shared.tenure == nil || k.shared.ending {
		return errMoving
	}
	return activeOrWhyNot(k.shared.tenure.actor, "the topic's bundle")
}
