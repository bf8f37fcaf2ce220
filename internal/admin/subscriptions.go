package admin

import (
	"cmp"
	"net/http"

	"github.com/geminga-mq/geminga/internal/auth"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/topics"
)

type subscription struct {
	topic names.Topic
	name  string
}

// A position is where a subscription is to start.
type position struct {
	Ledger     *int64            `json:"ledgerId"`
	Entry      *int64            `json:"entryId"`
	BatchIndex *int32            `json:"batchIndex"`
	Excluded   bool              `json:"excluded"`
	Properties map[string]string `json:"properties"`
}

// id refuses a body with a part missing, which would read as the very start.
func (p position) id() (entry.ID, error) {
	if p.Ledger == nil || p.Entry == nil {
		return entry.ID{}, fault.New(fault.Invalid, `send the message id as the body: {"ledgerId": 1, "entryId": 0}`)
	}
	id := entry.ID{Ledger: *p.Ledger, Entry: *p.Entry}
	if p.Excluded && id.Entry < entry.Latest.Entry {
		id.Entry++
	}
	return id, nil
}

func subscriptionPath(domain names.Domain) string {
	return topicPath(domain) + "/subscription/{subscription}"
}

func subscriptionIn(domain names.Domain) func(*http.Request) (subscription, error) {
	return func(r *http.Request) (subscription, error) {
		topic, err := topicIn(domain)(r)
		sub := subscription{topic, subscriptionName(r)}
		return sub, cmp.Or(err, names.CheckSubscription(sub.name))
	}
}

func (s *server) routeSubscriptions(domain names.Domain) {
	route(s, "GET"+topicPath(domain)+"/subscriptions", auth.Consume, topicIn(domain), s.listSubscriptions)
	on := func(method, suffix string, h handler[subscription]) {
		route(s, method+subscriptionPath(domain)+suffix, auth.Consume, subscriptionIn(domain), h)
	}
	s.routeReplicatedSubscriptions(domain)
	on("PUT", "", s.createSubscription)
	on("DELETE", "", func(r *http.Request, sub subscription) (any, error) {
		unsubscribe := topics.Unsubscribe{Subscription: sub.name, Force: flag(r, "force")}
		return nil, s.Broker.TellMembers(r.Context(), sub.topic, unsubscribe, fault.SubscriptionNotFound)
	})
	on("POST", "/resetcursor", s.seekToID)
	on("POST", "/resetcursor/{time}", s.seekToTime)
}

func (s *server) listSubscriptions(r *http.Request, topic names.Topic) (any, error) {
	subscriptions, err := s.Broker.Subscriptions(r.Context(), topic)
	found := make([]string, len(subscriptions))
	for i, sub := range subscriptions {
		found[i] = sub.Name
	}
	return found, err
}

func (s *server) createSubscription(r *http.Request, sub subscription) (any, error) {
	var body position
	if err := readJSON(r, &body); err != nil {
		return nil, err
	}
	if err := checkSubscriptionProperties(body.Properties); err != nil {
		return nil, err
	}
	start, err := body.id()
	if body.Ledger == nil && body.Entry == nil {
		start = entry.Latest
	} else if err != nil {
		return nil, err
	}
	// As with a consumer, the topic is created if the node allows that.
	partitions, err := s.Broker.Partitions(r.Context(), sub.topic, true)
	if err == nil && partitions == 0 {
		_, err = s.Broker.Open(r.Context(), sub.topic, true)
	}
	if err != nil {
		return nil, err
	}
	spec := topics.NewSubscription{Name: sub.name, Durable: true, Start: start, Replicated: flag(r, "replicated"), Properties: body.Properties}
	return nil, s.Broker.TellMembers(r.Context(), sub.topic, topics.CreateSubscription{Subscription: spec}, fault.Exists)
}
