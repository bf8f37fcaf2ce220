package cluster

import (
	"context"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/persistence"
	"github.com/geminga-mq/geminga/topics"
)

// Housekeeping starts at most wakeBatch topics of a bundle in each wakePause, so
// that a restart with many topics leaves room for clients.
const (
	wakeBatch = 16
	wakePause = 50 * time.Millisecond
)

// dissolve erases a bundle and stops it.
type dissolve struct{}

type bundle struct {
	cfg     Config
	id      names.Bundle
	host    *kit.Host
	journal *persistence.Journal // nil until recovered
	early   []kit.Letter         // what came before then, and who asked
	topics  map[uint64]*kit.Child
	agenda  agenda
	alarm   *kit.Alarm
}

func newBundle(cfg Config, id names.Bundle) *bundle {
	return &bundle{cfg: cfg, id: id, topics: map[uint64]*kit.Child{}, agenda: newAgenda()}
}

type recovery struct {
	journal *persistence.Journal
	dues    []persistence.Due
}

func (a *bundle) Start(h *kit.Host) {
	a.host, a.alarm = h, h.NewAlarm(a.wake)
	kit.Go(h, func(ctx context.Context) (r recovery, err error) {
		if r.journal, err = persistence.OpenJournal(ctx, a.cfg.Store, a.cfg.Log, a.id, h); err == nil {
			r.dues, err = r.journal.Dues()
		}
		return r, err
	}, func(r recovery, err error) {
		if err != nil {
			panic(err)
		}
		a.journal = r.journal
		// A deleted topic keeps its due time until it is erased, and so is among these.
		for _, due := range r.dues {
			if !a.eraseIfDeleted(due.Topic) {
				a.schedule(due.Topic.Incarnation, due.At)
			}
		}
		for _, early := range a.early {
			a.handle(early.Message, early.To)
		}
		a.early = nil
	})
}

func (a *bundle) Stop() {
	if a.journal != nil {
		a.journal.Close()
	}
}

func (a *bundle) Receive(msg any) {
	if a.journal == nil {
		a.early = append(a.early, kit.Letter{To: a.host.Sender(), Message: msg})
		return
	}
	a.handle(msg, a.host.Sender())
}

func (a *bundle) handle(msg any, sender kit.PID) {
	switch msg := msg.(type) {
	case Activate:
		if topic := a.run(msg.Topic.Key.Incarnation); topic != nil {
			a.host.Send(sender, activeOrWhyNot(topic, msg.Topic.Name.String()))
		} else {
			a.host.Send(sender, fault.New(fault.Unavailable, "%s has just been deleted; try again", msg.Topic.Name))
		}
	case topics.Resting:
		if msg.Until != 0 {
			a.schedule(msg.Incarnation, time.UnixMilli(msg.Until))
		}
	case dissolve:
		a.journal.Erase(a.host.Stop)
	}
}

// run returns a topic's actor, or nil if the topic has been deleted.
func (a *bundle) run(incarnation uint64) *kit.Child {
	if topic := a.topics[incarnation]; topic != nil {
		return topic
	}
	ref, ok := a.cfg.Catalog.View().Incarnation(incarnation)
	if !ok {
		return nil
	}
	a.agenda.remove(incarnation)
	name := ref.Name.String()
	a.topics[incarnation] = a.host.Spawn(kit.Spec{
		Kind: "topic", Name: name, Topic: name,
		New: func() kit.Actor { return a.cfg.NewTopic(ref, a.journal, a.host.Self()) },
		Gone: func() {
			delete(a.topics, incarnation)
			a.eraseIfDeleted(ref.Key)
		},
	})
	return a.topics[incarnation]
}

func (a *bundle) eraseIfDeleted(topic names.Key) bool {
	_, exists := a.cfg.Catalog.View().Incarnation(topic.Incarnation)
	if !exists {
		a.journal.EraseTopic(topic)
	}
	return !exists
}

func (a *bundle) schedule(incarnation uint64, at time.Time) {
	a.agenda.put(incarnation, at)
	a.alarm.Set(at)
}

func (a *bundle) wake() {
	now := time.Now()
	for _, incarnation := range a.agenda.take(now, wakeBatch) {
		if topic := a.run(incarnation); topic != nil {
			a.host.Send(topic.PID(), topics.Housekeeping{})
		}
	}
	if at, ok := a.agenda.next(); ok {
		a.alarm.Set(now.Add(max(at.Sub(now), wakePause)))
	}
}
