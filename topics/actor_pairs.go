package topics

import (
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/cursors"
	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/persistence"
)

// A pair is a subscription's actors. Each can be rebuilt without the other.
type pair struct {
	cursor, dispatcher *kit.Child
	replicator         *kit.Child // nil unless it feeds another cluster
	writer             *persistence.Writer
}

func (a *topic) dispatcher(subscription uint64) kit.PID {
	if p := a.pairs[subscription]; p != nil {
		return p.dispatcher.PID()
	}
	return kit.PID{}
}

func (a *topic) startPair(sub *subscription) {
	p, self, name := &pair{}, a.host.Self(), a.cfg.Ref.Name.String()
	p.cursor = a.host.Spawn(kit.Spec{
		Kind: "cursor", Name: sub.name, Topic: name,
		New: func() kit.Actor {
			if sub.durable {
				p.writer = a.cfg.Journal.Open(persistence.Stream{Topic: a.cfg.Ref.Key, ID: sub.id})
			}
			return cursors.New(cursors.Config{Topic: self, Subscription: sub.id, Start: sub.start, Writer: p.writer})
		},
		Up: func(cursor kit.PID) { a.host.Send(a.dispatcher(sub.id), dispatchers.CursorAt{Cursor: cursor}) },
	})
	p.dispatcher = a.host.Spawn(kit.Spec{
		Kind: "dispatcher", Name: sub.name, Topic: name,
		New: func() kit.Actor {
			cfg := a.core.dispatcherConfig(sub, self)
			cfg.Reader, cfg.Bury = a.reader, a.cfg.Bury
			return dispatchers.New(cfg)
		},
		Up: func(dispatcher kit.PID) {
			a.core.dispatcherUp(sub.id)
			a.settle()
			a.host.Send(dispatcher, dispatchers.CursorAt{Cursor: p.cursor.PID()})
			a.startReplicator(sub, p, dispatcher)
		},
		Down: func() {
			a.core.dispatcherDown(sub.id, time.Now())
			a.flush()
		},
	})
	a.pairs[sub.id] = p
}

func (a *topic) stopPair(subscription uint64) {
	p := a.pairs[subscription]
	if p == nil {
		return
	}
	delete(a.pairs, subscription)
	p.stopReplicator()
	p.dispatcher.Stop()
	p.cursor.Stop()
	if p.writer != nil {
		p.writer.Close()
	}
}
