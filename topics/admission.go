package topics

import (
	"slices"
	"strings"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/policy"
	"github.com/geminga-mq/geminga/internal/session"
)

// maxSubscribers is the most consumers whose subscribes are counted in one
// period. Further ones are let in.
const maxSubscribers = 10_000

// Limits refuse only what is new. Lowering one ends no session.

func reached(count int, limit int64) bool { return limit > 0 && int64(count) >= limit }

// limitProducer returns why the policies keep p out.
func (t *core) limitProducer(p *producer) *fault.Error {
	limit := policy.MaxProducers.In(t.policies)
	replaces := p.Access == ExclusiveWithFencing || t.returning(p)
	if reached(len(t.producers.attached)+len(t.producers.waiting), limit) && !replaces {
		return fault.New(fault.ProducerBusy, "it has the limit of %d producers; close some, or raise max-producers", limit)
	}
	return t.overQuota()
}

// limitConsumer returns why the policies keep a consumer out.
func (t *core) limitConsumer(msg Subscribe) *fault.Error {
	kind, types := string(msg.Consumer.Mode.Type), policy.SubscriptionTypes.In(t.policies)
	perTopic, perSubscription := policy.MaxConsumers.In(t.policies), policy.MaxConsumersPerSubscription.In(t.policies)
	switch sub := t.subscriptions.byName[msg.Subscription.Name]; {
	case names.OwnSubscription(msg.Subscription.Name):
		return nil
	case len(types) > 0 && !slices.Contains(types, kind):
		return fault.New(fault.NotAllowed, "%s subscriptions are not enabled; use one of %v", kind, types)
	case reached(t.subscriptions.consumers, perTopic):
		return fault.New(fault.ConsumerBusy, "the topic has the limit of %d consumers; close some, or raise max-consumers", perTopic)
	case sub != nil && reached(len(sub.sessions), perSubscription):
		return fault.New(fault.ConsumerBusy, "it has the limit of %d consumers; close some, or raise max-consumers-per-subscription", perSubscription)
	}
	return t.subscribes.count(msg, policy.SubscribeRate.In(t.policies), t.now)
}

func (t *core) limitSubscriptions(name string) *fault.Error {
	if limit := policy.MaxSubscriptions.In(t.policies); reached(len(t.subscriptions.list)-t.replicators(), limit) && !names.OwnSubscription(name) {
		return fault.New(fault.NotAllowed, "the topic has the limit of %d subscriptions; delete some, or raise max-subscriptions-per-topic", limit)
	}
	return nil
}

// subscribes counts how often each consumer has subscribed in the current period.
type subscribes struct {
	since time.Time
	times map[subscriber]int
}

// A subscriber is what stays the same when a consumer connects again.
type subscriber struct{ host, name string }

func subscriberOf(client session.Client) subscriber {
	return subscriber{client.Address[:strings.LastIndex(client.Address, ":")+1], client.Name}
}

// formerConn returns the connection of a consumer that may be the one of msg itself,
// on a socket that died unnoticed; zero if there is none.
func (t *core) formerConn(msg Subscribe) kit.PID {
	if sub, who := t.subscriptions.byName[msg.Subscription.Name], subscriberOf(msg.Consumer.Client); sub != nil {
		for _, s := range sub.sessions {
			if sub.subscribers[s] == who {
				return s.Conn
			}
		}
	}
	return kit.PID{}
}

func (s *subscribes) count(msg Subscribe, rate policy.Subscribes, now time.Time) *fault.Error {
	if rate.Times <= 0 {
		s.times = nil
		return nil
	}
	if s.times == nil || now.Sub(s.since) >= rate.Period.Duration() {
		s.since, s.times = now, map[subscriber]int{}
	}
	client := msg.Consumer.Client
	who := subscriberOf(client)
	if reached(s.times[who], rate.Times) {
		return fault.New(fault.NotAllowed, "consumer %q has subscribed %d times in %v, which is the limit; wait, or raise subscribe-rate",
			client.Name, rate.Times, rate.Period.Duration())
	}
	if s.times[who] > 0 || len(s.times) < maxSubscribers {
		s.times[who]++
	}
	return nil
}
