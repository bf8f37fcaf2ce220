package admin

import (
	"cmp"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/auth"
	"github.com/geminga-mq/geminga/internal/broker"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/topics"
)

// routePeeks serves what finds an entry without consuming it.
func (s *server) routePeeks(domain names.Domain) {
	route(s, "GET"+subscriptionPath(domain)+"/position/{position}", auth.Consume, subscriptionIn(domain), s.peek)
	route(s, "GET"+topicPath(domain)+"/examinemessage", auth.Consume, topicIn(domain), s.examine)
	route(s, "GET"+topicPath(domain)+"/messageid/{time}", auth.Consume, topicIn(domain), s.messageIDAt)
}

func (s *server) peek(r *http.Request, sub subscription) (any, error) {
	n, err := atLeast(r, "position", 1)
	if err != nil {
		return nil, err
	}
	place, err := broker.AskSubscription[dispatchers.Place](r.Context(), s.Broker, sub.topic, sub.name, dispatchers.Unacked{After: n - 1})
	if errors.Is(err, fault.SubscriptionNotFound) {
		// Pulsar creates it at the earliest entry. This shows the same, and leaves no backlog to grow.
		var stats topics.Stats
		stats, err = s.Broker.Stats(r.Context(), sub.topic)
		place = placeOf(stats.Ledgers, n-1)
	}
	switch {
	case err != nil:
		return nil, err
	case !place.Found:
		return nil, fault.New(fault.NotFound, "Message not found: the backlog of subscription %q has fewer than %d entries", sub.name, n)
	}
	return s.entryAt(r, sub.topic, place.ID)
}

func (s *server) examine(r *http.Request, name names.Topic) (any, error) {
	query := r.URL.Query()
	from := strings.ToLower(cmp.Or(query.Get("initialPosition"), "latest"))
	n, err := strconv.ParseInt(cmp.Or(query.Get("messagePosition"), "1"), 10, 64)
	if err != nil || n < 1 || from != "earliest" && from != "latest" {
		return nil, fault.New(fault.Invalid, "give initialPosition as earliest or latest, and messagePosition as 1 or more")
	}
	stats, err := s.Broker.Stats(r.Context(), name)
	if err != nil {
		return nil, err
	}
	entries, _ := stored(stats.Ledgers)
	if n > entries {
		return nil, fault.New(fault.Invalid, "%s stores %d entries, and so none at position %d", name, entries, n)
	}
	index := n - 1
	if from == "latest" {
		index = entries - n
	}
	return s.entryAt(r, name, placeOf(stats.Ledgers, index).ID)
}

// placeOf finds the stored entry that has index others before it.
func placeOf(ledgers []topics.LedgerStats, index int64) dispatchers.Place {
	for _, l := range ledgers {
		if index < l.Entries {
			return dispatchers.Place{ID: entry.ID{Ledger: l.ID, Entry: index}, Found: true}
		}
		index -= l.Entries
	}
	return dispatchers.Place{}
}

func (s *server) messageIDAt(r *http.Request, name names.Topic) (any, error) {
	publishTime, err := number(r, "time")
	if err != nil {
		return nil, err
	}
	id, err := broker.Ask[entry.ID](r.Context(), s.Broker, name, topics.Locate{PublishTime: publishTime})
	_, partition := name.Parent()
	return messageID{Ledger: id.Ledger, Entry: id.Entry, Partition: partition}, err
}
