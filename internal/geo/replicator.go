package geo

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/session"
	"github.com/geminga-mq/geminga/internal/sleep"
	"github.com/geminga-mq/geminga/topics"
)

const (
	// A replicator holds this many bytes of entries, give or take one. The window opens
	// with the first receipt, so a cluster that is down costs each topic little.
	firstWindow = 64 << 10
	fullWindow  = 4 << 20
	// permits are never used up: the window alone bounds deliveries.
	permits = math.MaxInt64 / 2
)

// Replicator returns the actor that sends a topic's entries, and the progress of its
// replicated subscriptions, to one other cluster. The goroutines of its pump and its
// herald do the waiting.
func (s *Service) Replicator(outlet topics.Outlet) kit.Actor {
	return &replicator{link: link{Service: s, Outlet: outlet}}
}

// A link is what a replicator's goroutines share. It never changes once they run.
type link struct {
	*Service
	topics.Outlet
	host *kit.Host
	self session.Session
}

func (l *link) send(to kit.PID, msg any) { l.broker.System.Send(to, msg) }

func (l *link) audit(ctx context.Context) (topics.Standing, error) {
	return kit.Ask[topics.Standing](ctx, l.broker.System, l.Actor, topics.Audit{Cluster: l.Cluster})
}

// life returns when the topic was created. Unlike its incarnation, that differs in a
// cluster that has been built anew.
func (l *link) life() (int64, error) {
	topic, _ := l.broker.Catalog.View().Topic(l.Topic)
	if topic.Key.Incarnation != l.Incarnation {
		return 0, errors.New("the topic has been deleted")
	}
	return topic.Created.UnixMilli(), nil
}

// partitions counts those of the topic that this one is a partition of, if it is one.
func (l *link) partitions() uint32 {
	parent, index := l.Topic.Parent()
	if index < 0 {
		return 0
	}
	// A partition exists a moment before its topic counts it, and a moment after.
	whole, _ := l.broker.Catalog.View().Topic(parent)
	return uint32(max(whole.Partitions, index+1))
}

type replicator struct {
	link
	pump   *pump // nil until the first delivery
	herald *herald
}

func (a *replicator) Start(h *kit.Host) {
	a.host, a.self = h, session.Session{Conn: h.Self()}
	// The dispatcher may still take this actor's predecessor for its consumer.
	h.Send(a.Dispatcher, dispatchers.Dismiss{})
	h.Send(a.Dispatcher, dispatchers.Join{Consumer: dispatchers.Consumer{
		Session: a.self, Client: session.Client{Name: "replicator", Since: time.Now()},
		Mode: dispatchers.Mode{Type: dispatchers.Exclusive}, Window: firstWindow,
	}})
	h.Send(a.Dispatcher, dispatchers.Feedback{Session: a.self, Permits: permits})
	a.herald = &herald{link: &a.link, roused: make(chan struct{}, 1)}
	a.run(a.herald.run)
}

func (a *replicator) Stop() {}

func (a *replicator) Receive(msg any) {
	switch msg := msg.(type) {
	case dispatchers.Deliver:
		if a.pump == nil {
			a.pump = newPump(&a.link)
			a.run(a.pump.run)
		}
		a.pump.put(msg)
	case topics.Lead:
		sleep.Wake(a.herald.roused)
	case session.Refused, session.Ended:
		panic("a replicator has lost its subscription") // The next life joins again.
	}
}

// run starts work that lasts as long as the actor.
func (a *replicator) run(work func(context.Context)) {
	kit.Go(a.host, func(ctx context.Context) (kit.Done, error) {
		select {
		case <-ctx.Done():
		case <-a.whole:
			work(ctx)
		}
		return kit.Done{}, nil
	}, func(kit.Done, error) {})
}
