package topics

import (
	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/compaction"
)

// assign may send to a compactor that is down. Its successor asks for the task again.
func (a *topic) assign(task compaction.Task) {
	if a.compactor == nil {
		self, name, lives := a.host.Self(), a.cfg.Ref.Name.String(), 0
		a.compactor = a.host.Spawn(kit.Spec{
			Kind: "compactor", Name: a.cfg.Ref.Name.Local, Topic: name,
			New: func() kit.Actor { return compaction.New(self, a.reader) },
			Up: func(kit.PID) {
				if lives++; lives > 1 {
					a.core.assignCompactor()
					a.settle()
				}
			},
		})
	}
	a.host.Send(a.compactor.PID(), task)
}

func (a *topic) dismissCompactor() {
	if a.compactor != nil {
		a.compactor.Stop()
		a.compactor = nil
	}
}
