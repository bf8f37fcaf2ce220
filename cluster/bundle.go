package cluster

import (
	"context"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/balancer"
	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/meter"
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

const (
	// maxVacate bounds the wait for topics to stop, since one may be parked.
	maxVacate    = 15 * time.Second
	loadInterval = time.Second
)

// vacate has a bundle unload its topics, and then stop.
type vacate struct{}

type bundleConfig struct {
	id       names.Bundle
	store    *persistence.Store
	log      persistence.Log
	catalog  *catalog.Catalog
	newTopic NewTopic
	// report is told the bundle's load while it has any.
	report func(balancer.Load)
}

type bundle struct {
	bundleConfig
	host    *kit.Host
	journal *persistence.Journal // nil until recovered
	topics  map[uint64]*running
	agenda  agenda
	alarm   *kit.Alarm

	review   policyReview
	vacating bool
	gauge    gauge
}

type running struct {
	*kit.Child
	restsUntil int64 // see topics.Resting
}

func bundleSpec(cfg bundleConfig, gone func()) kit.Spec {
	return kit.Spec{
		Kind: "bundle", Name: cfg.catalog.View().NameOf(cfg.id), Gone: gone,
		New: func() kit.Actor {
			return &bundle{bundleConfig: cfg, topics: map[uint64]*running{}, agenda: newAgenda(), review: policyReview{pending: map[uint64]struct{}{}}}
		},
	}
}

type recovery struct {
	journal *persistence.Journal
	dues    []persistence.Due
}

func (a *bundle) Start(h *kit.Host) {
	a.host, a.alarm, a.gauge.alarm = h, h.NewAlarm(a.wake), h.NewAlarm(a.measure)
	kit.Recover(h, func(ctx context.Context) (r recovery, err error) {
		if r.journal, err = persistence.OpenJournal(ctx, a.store, a.log, a.id, h); err == nil {
			r.journal.CountLedgersFrom(a.catalog.View().LedgerFloor())
			r.dues, err = r.journal.Dues()
		}
		return r, err
	}, func(r recovery) {
		a.journal = r.journal
		// A deleted topic keeps its due time until it is erased, and so is among these.
		for _, due := range r.dues {
			if !a.eraseIfDeleted(due.Topic) {
				a.schedule(due.Topic.Incarnation, due.At)
			}
		}
		a.watchPolicies()
	})
}

func (a *bundle) Stop() {
	if a.journal != nil {
		a.journal.Close()
	}
}

func (a *bundle) Receive(msg any) {
	switch msg := msg.(type) {
	case activate:
		if topic := a.run(msg.Topic.Key.Incarnation); topic != nil {
			a.host.Reply(activeOrWhyNot(topic.Child, msg.Topic.Name.String()))
		} else {
			a.host.Reply(fault.New(fault.Unavailable, "%s is being moved, created or deleted; try again", msg.Topic.Name))
		}
	case topics.Resting:
		if topic := a.topics[msg.Incarnation]; topic != nil {
			topic.restsUntil = msg.Until
		}
	case topics.Reviewed:
		a.reviewed(msg.Incarnation, msg.Version)
	case vacate:
		if !a.vacating {
			a.vacating = true
			a.host.After(maxVacate, a.host.Stop)
		}
		for _, topic := range a.topics {
			a.host.Send(topic.PID(), topics.Unload{})
		}
		a.stopIfVacant()
	}
}

func (a *bundle) stopIfVacant() {
	if a.vacating && len(a.topics) == 0 {
		a.host.Stop()
	}
}

// run returns a topic's actor, or nil if the topic cannot run here now.
func (a *bundle) run(incarnation uint64) *running {
	if topic := a.topics[incarnation]; topic != nil || a.vacating {
		return topic
	}
	ref, ok := a.catalog.View().Incarnation(incarnation)
	if !ok {
		a.reviewed(incarnation, a.review.version)
		return nil
	}
	a.agenda.remove(incarnation)
	topic, name := &running{}, ref.Name.String()
	kind := "topic"
	if ref.Name.Domain == names.Shards {
		kind = "shard"
	} else if ref.Name.Coordinates() {
		kind = "coordinator"
	}
	topic.Child = a.host.Spawn(kit.Spec{
		Kind: kind, Name: name, Topic: name,
		New: func() kit.Actor { return a.newTopic(ref, a.journal, a.host.Self(), a.catalog) },
		Up:  func(pid kit.PID) { a.reviewIfPending(incarnation, pid) },
		Gone: func() {
			delete(a.topics, incarnation)
			if !a.eraseIfDeleted(ref.Key) && topic.restsUntil != 0 {
				a.schedule(incarnation, time.UnixMilli(topic.restsUntil))
			}
			a.wakeIfPending(incarnation)
			a.stopIfVacant()
		},
	})
	a.topics[incarnation] = topic
	a.gauge.alarm.Set(time.Now().Add(loadInterval))
	return topic
}

func (a *bundle) eraseIfDeleted(topic names.Key) bool {
	deleted := a.catalog.View().Ended(topic.Incarnation)
	if deleted {
		a.journal.EraseTopic(topic)
	}
	return deleted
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

// A gauge turns the journal's totals into rates.
type gauge struct {
	meter meter.Meter
	alarm *kit.Alarm
}

func (a *bundle) measure() {
	now := time.Now()
	messages, bytes := a.journal.Traffic()
	before := a.gauge.meter.Read(now)
	a.gauge.meter.Add(now, messages-before.Messages, bytes-before.Bytes)
	traffic := a.gauge.meter.Read(now)
	load := balancer.Load{Topics: len(a.topics), MessageRate: traffic.MessageRate, ByteRate: traffic.ByteRate}
	if a.report(load); load != (balancer.Load{}) {
		a.gauge.alarm.Set(now.Add(loadInterval))
	}
}
