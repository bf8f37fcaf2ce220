package observe

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/broker"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/topics"
)

// attemptTime is how long a subscription has to answer before what keeps it from
// answering is looked for.
const attemptTime = 2 * time.Second

// The causes that a dispatcher cannot see, besides its own.
const (
	NoQuorum    dispatchers.Cause = "no_quorum"
	ParkedActor dispatchers.Cause = "parked_actor"
)

// An Explanation says why a subscription is not moving, and what to do about it.
type Explanation struct {
	// Topic is, of a partitioned one, the partition with the oldest unacked message.
	Topic        string            `json:"topic"`
	Subscription string            `json:"subscription"`
	Cause        dispatchers.Cause `json:"cause"`
	Summary      string            `json:"summary"`
	Remedy       string            `json:"remedy,omitempty"`
	// Actor is the id of the one that is parked.
	Actor string `json:"actor,omitempty"`
	// Oldest is the oldest unacked message.
	Oldest *Message `json:"oldest,omitempty"`
	// Cursor is nil if the subscription does not answer.
	Cursor *Cursor `json:"cursor,omitempty"`
}

// A Cursor counts a subscription's entries, in all and along its unacked part.
type Cursor struct {
	Census
	Strip []Stretch `json:"strip"`
}

// A Census counts entries by how far they have got.
type Census struct {
	Acked    int64 `json:"acked"`
	InFlight int64 `json:"in_flight"`
	Delayed  int64 `json:"delayed"`
	Waiting  int64 `json:"waiting"`
}

// Backlog counts those that are not acked.
func (c Census) Backlog() int64 { return c.InFlight + c.Delayed + c.Waiting }

// A Stretch is consecutive entries, from the id First on.
type Stretch struct {
	First string `json:"first"`
	Census
}

// Explain finds out what a subscription waits for. It starts the topic if need be.
func (o *Observer) Explain(ctx context.Context, topic names.Topic, subscription string) (Explanation, error) {
	if why, ok := o.withoutQuorum(topic, subscription); ok {
		return why, nil
	}
	members, err := o.broker.Members(topic)
	if errors.Is(err, fault.NotFound) && o.broker.Sync(ctx) == nil {
		members, err = o.broker.Members(topic)
	}
	if err != nil {
		return Explanation{}, err
	}
	each, missing := make([]Explanation, len(members)), make([]error, len(members))
	err = broker.Each(members, func(i int, member names.Topic) (err error) {
		if each[i], err = o.explain(ctx, member, subscription); errors.Is(err, fault.SubscriptionNotFound) {
			missing[i], err = err, nil
		}
		return err
	})
	if each = slices.DeleteFunc(each, func(e Explanation) bool { return e.Cause == "" }); err != nil || len(each) == 0 {
		return Explanation{}, cmp.Or(err, missing[0])
	}
	worst := slices.MaxFunc(each, func(a, b Explanation) int { return cmp.Compare(a.gravity(), b.gravity()) })
	o.lookBehind(ctx, &worst)
	return worst, nil
}

// gravity ranks a subscription that cannot answer above the oldest backlog. Ages will
// not do for that, since each partition's is as of its own answer.
func (e Explanation) gravity() int64 {
	switch {
	case e.Cause == ParkedActor || e.Cause == NoQuorum:
		return math.MaxInt64
	case e.Oldest != nil:
		return -e.Oldest.Published.UnixMilli()
	}
	return math.MinInt64
}

func (o *Observer) explain(ctx context.Context, topic names.Topic, subscription string) (Explanation, error) {
	for deadline := time.Now().Add(broker.Patience); ; {
		attempt, cancel := context.WithTimeout(ctx, attemptTime)
		found, err := o.diagnose(attempt, topic, subscription, 1)
		cancel()
		if errors.Is(err, fault.NotFound) || errors.Is(err, fault.SubscriptionNotFound) {
			return Explanation{}, err
		}
		// A dispatcher answers though its cursor is parked, and no ack is stored.
		if why, ok := o.parked(ctx, topic, subscription, err != nil); ok {
			return why, nil
		}
		if err == nil {
			return o.explanationOf(ctx, topic, subscription, found), nil
		}
		if why, ok := o.withoutQuorum(topic, subscription); ok {
			return why, nil
		}
		if !errors.Is(err, fault.Unavailable) || time.Now().After(deadline) || ctx.Err() != nil {
			return Explanation{}, err
		}
		time.Sleep(broker.Pause(5))
	}
}

func (o *Observer) diagnose(ctx context.Context, topic names.Topic, subscription string, entries int) (dispatchers.Diagnosis, error) {
	stats, err := o.broker.Stats(ctx, topic)
	if err != nil {
		return dispatchers.Diagnosis{}, err
	}
	i := slices.IndexFunc(stats.Subscriptions, func(sub topics.SubscriptionStats) bool { return sub.Name == subscription })
	if i < 0 {
		return dispatchers.Diagnosis{}, fault.New(fault.SubscriptionNotFound,
			"%s has no subscription %q; `geminga admin topics subscriptions` lists those that it has", topic, subscription)
	}
	return kit.Ask[dispatchers.Diagnosis](ctx, o.broker.System, stats.Subscriptions[i].Dispatcher, dispatchers.Diagnose{Entries: entries})
}

func (o *Observer) explanationOf(ctx context.Context, topic names.Topic, subscription string, found dispatchers.Diagnosis) Explanation {
	e := Explanation{Topic: topic.String(), Subscription: subscription, Cause: found.Cause, Cursor: &Cursor{Census(found.Census), []Stretch{}}}
	for _, s := range found.Strip {
		e.Cursor.Strip = append(e.Cursor.Strip, Stretch{s.First.String(), Census(s.Census)})
	}
	// An entry may be acked and trimmed meanwhile. The cause then stands without it.
	if len(found.Oldest) > 0 {
		e.Oldest = o.firstOf(ctx, topic, found.Oldest[0])
	}
	var stuck *Message
	if found.Cause == dispatchers.DrainingKey || found.Cause == dispatchers.UnownedKey {
		stuck = o.firstOf(ctx, topic, dispatchers.Outstanding{ID: found.Stuck})
	}
	e.Summary, e.Remedy = inWords(found, e.Oldest, stuck)
	return e
}

func (o *Observer) withoutQuorum(topic names.Topic, subscription string) (Explanation, bool) {
	summary, remedy, lost := noQuorum(o.broker.Placement.Status())
	return Explanation{Topic: topic.String(), Subscription: subscription, Cause: NoQuorum, Summary: summary, Remedy: remedy}, lost
}

// parked looks among the actors of the subscription and its topic, and with
// above at its bundle's too.
func (o *Observer) parked(ctx context.Context, topic names.Topic, subscription string, above bool) (Explanation, bool) {
	q := ActorQuery{Paging: Paging{Order: ByName, Limit: MaxPage}, Topic: topic.String(), State: kit.Parked}
	culprits := slices.DeleteFunc(o.Actors(ctx, q).Actors, func(a Actor) bool { return a.Name != a.Topic && a.Name != subscription })
	if b, err := o.broker.Catalog.View().BundleOf(topic); err == nil && above {
		q.Topic, q.Kind, q.Search = "", "bundle", o.broker.Catalog.View().NameOf(b)
		culprits = append(culprits, slices.DeleteFunc(o.Actors(ctx, q).Actors, func(a Actor) bool { return a.Name != q.Search })...)
	}
	if len(culprits) == 0 {
		return Explanation{}, false
	}
	e := Explanation{Topic: topic.String(), Subscription: subscription, Cause: ParkedActor, Actor: culprits[0].ID}
	e.Summary, e.Remedy = parkedActor(culprits[0])
	return e, true
}
