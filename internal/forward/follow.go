package forward

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/broker"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/session"
	"github.com/geminga-mq/geminga/topics"
)

const (
	// window is how many bytes of entries a forwarder holds, give or take one entry.
	window = 1 << 20
	// permits are never used up: the window alone bounds deliveries.
	permits = math.MaxInt64 / 2
	// rejoinPause follows a subscription's refusal or end.
	rejoinPause = 100 * time.Millisecond
)

// A Route turns an entry into messages, whose sequences it leaves to the caller.
// It may be given an entry again, and must then return the same.
type Route func(id entry.ID, data []byte) []Message

// Follow returns an actor that forwards a subscription's entries, and acks each
// once its messages are confirmed. f.Source names the topic's incarnation and
// the subscription, which is created at the first stored entry if it is missing.
//
// The actor stores nothing, and may run on any node. It is the subscription's
// exclusive consumer, so the topic never rests.
func Follow(f *Forwarder, route Route) kit.Actor { return &follower{Forwarder: f, route: route} }

type follower struct {
	*Forwarder
	route Route
	host  *kit.Host

	session           session.ID
	name              names.Topic
	topic, dispatcher kit.PID // zero between sessions
	waiting           []dispatchers.Deliver
	// busy is set while a goroutine uses the Forwarder.
	busy bool
}

func (a *follower) Start(h *kit.Host) {
	a.host = h
	a.advance()
}

func (a *follower) Stop() {
	if !a.topic.IsZero() {
		a.host.Unwatch(a.topic)
	}
}

func (a *follower) Receive(msg any) {
	switch msg := msg.(type) {
	case dispatchers.Joined:
		if msg.Session == a.session {
			a.dispatcher = msg.Dispatcher
			a.blocked.Store(nil)
			a.host.Send(a.dispatcher, dispatchers.Feedback{Session: a.self(), Permits: permits})
		}
	case dispatchers.Deliver:
		if msg.Session == a.session {
			a.waiting = append(a.waiting, msg)
			a.advance()
		}
	case session.Refused:
		if msg.Session == a.session {
			a.block(a.name, msg.Err)
			a.leave()
		}
	case session.Ended:
		if msg.Session == a.session {
			a.leave()
		}
	case kit.Terminated:
		if msg.Who == a.topic {
			a.leave()
		}
	}
}

func (a *follower) self() session.Session { return session.Session{Conn: a.host.Self(), ID: a.session} }

func (a *follower) leave() {
	a.host.Unwatch(a.topic)
	a.session++
	a.topic, a.dispatcher, a.waiting = kit.PID{}, kit.PID{}, nil
	a.host.After(rejoinPause, a.advance)
}

func (a *follower) advance() {
	switch {
	case a.busy:
	case a.topic.IsZero():
		a.join()
	case len(a.waiting) > 0:
		a.forward()
	}
}

type found struct {
	name names.Topic
	pid  kit.PID
}

func (a *follower) join() {
	a.busy = true
	kit.Go(a.host, func(ctx context.Context) (topic found, err error) {
		err = a.repeat(ctx, func() *failure {
			if err := a.find(ctx, &topic); err != nil {
				return &failure{topic.name, err}
			}
			return nil
		})
		return topic, err
	}, func(topic found, err error) {
		if err != nil {
			return // The actor is stopping.
		}
		a.busy, a.name, a.topic = false, topic.name, topic.pid
		a.host.Watch(a.topic)
		a.host.Send(a.topic, topics.Subscribe{Subscription: a.subscription(), Consumer: dispatchers.Consumer{
			Session: a.self(), Client: session.Client{Name: "forwarder", Since: time.Now()},
			Mode: dispatchers.Mode{Type: dispatchers.Exclusive}, Window: window,
		}})
	})
}

func (a *follower) subscription() topics.NewSubscription {
	return topics.NewSubscription{Name: a.Source.Stream, Durable: true, Start: entry.Earliest}
}

// find goes by the incarnation, since another topic of the same name has other ids.
func (a *follower) find(ctx context.Context, topic *found) (err error) {
	ref, ok := a.Broker.Catalog.View().Incarnation(a.Source.Incarnation)
	if !ok {
		return fault.New(fault.NotFound, "the topic has been deleted")
	}
	ctx, cancel := context.WithTimeout(ctx, broker.Patience)
	defer cancel()
	topic.name = ref.Name
	if topic.pid, err = a.Broker.Placement.Find(ctx, ref); err != nil {
		return err
	}
	_, err = kit.Ask[kit.Done](ctx, a.Broker.System, topic.pid, topics.CreateSubscription{Subscription: a.subscription()})
	if errors.Is(err, fault.Exists) {
		return nil
	}
	return err
}

func (a *follower) forward() {
	batch, s := a.waiting, a.self()
	a.waiting, a.busy = nil, true
	var (
		last  entry.ID
		bytes int64
	)
	kit.Go(a.host, func(ctx context.Context) (kit.Done, error) {
		var (
			messages []Message
			size     int
		)
		for _, deliver := range batch {
			bytes += deliver.Bytes
			for _, d := range deliver.Deliveries {
				for i, m := range a.route(d.ID, d.Data) {
					m.Sequence = topics.Sequence{Ledger: d.ID.Ledger, Entry: d.ID.Entry, Index: int32(i)}
					messages, size = append(messages, m), size+len(m.Data)
				}
				// Compressed entries can unpack to many times the window.
				if last = d.ID; size > 2*window {
					if err := a.Send(ctx, messages); err != nil {
						return kit.Done{}, err
					}
					messages, size = nil, 0
				}
			}
		}
		return kit.Done{}, a.Send(ctx, messages)
	}, func(_ kit.Done, err error) {
		if err != nil {
			return // The actor is stopping.
		}
		if a.busy = false; s.ID == a.session {
			a.host.Send(a.dispatcher, dispatchers.Feedback{Session: s, Acks: []dispatchers.Ack{{ID: last, Cumulative: true}}})
			a.host.Send(a.dispatcher, dispatchers.Drained{Session: s, Bytes: bytes, Window: window})
		}
		a.advance()
	})
}
