package admin

import (
	"net/http"

	"github.com/geminga-mq/geminga/internal/broker"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/topics"
)

func (s *server) seekToID(r *http.Request, sub subscription) (any, error) {
	var body position
	if err := readJSON(r, &body); err != nil {
		return nil, err
	}
	to, err := body.id()
	seek := topics.Seek{Subscription: sub.name, To: to}
	switch {
	case err != nil:
		return nil, err
	case to.Ledger == entry.Earliest.Ledger || to.Ledger == entry.Latest.Ledger:
		// Any other id is that of one partition.
		return nil, s.Broker.TellMembers(r.Context(), sub.topic, seek, fault.SubscriptionNotFound)
	case body.BatchIndex != nil && *body.BatchIndex >= 0:
		if seek, err = s.seekInBatch(r, sub, body); err != nil {
			return nil, err
		}
	}
	return nil, s.Broker.Tell(r.Context(), sub.topic, seek)
}

func (s *server) seekInBatch(r *http.Request, sub subscription, at position) (topics.Seek, error) {
	seek, first := topics.Seek{Subscription: sub.name, To: entry.ID{Ledger: *at.Ledger, Entry: *at.Entry}}, int64(*at.BatchIndex)
	if at.Excluded {
		first++
	}
	batch, err := broker.Ask[entry.Entry](r.Context(), s.Broker, sub.topic, topics.Fetch{ID: seek.To})
	switch size := int64(batch.Messages); {
	case first >= size:
		seek.To.Entry++
	case first > 0:
		seek.Left = make(entry.AckSet, (size+63)/64)
		for i := first; i < size; i++ {
			seek.Left[i/64] |= 1 << (i % 64)
		}
	}
	return seek, err
}

func (s *server) seekToTime(r *http.Request, sub subscription) (any, error) {
	publishTime, err := number(r, "time")
	if err != nil {
		return nil, err
	}
	return nil, s.Broker.EachMember(sub.topic, fault.SubscriptionNotFound, func(member names.Topic) error {
		to, err := broker.Ask[entry.ID](r.Context(), s.Broker, member, topics.Locate{PublishTime: publishTime, Compacted: true})
		if err != nil {
			return err
		}
		return s.Broker.Tell(r.Context(), member, topics.Seek{Subscription: sub.name, To: to})
	})
}
