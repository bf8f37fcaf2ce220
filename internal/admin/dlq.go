package admin

import (
	"math"
	"net/http"

	"github.com/geminga-mq/geminga/internal/auth"
	"github.com/geminga-mq/geminga/internal/dlq"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
)

// A Redrive is the body of POST /api/v1/dlq/redrive, which is answered with dlq.Redriven.
type Redrive struct {
	Topic string `json:"topic"`
	To    string `json:"to,omitempty"`
	Limit int    `json:"limit,omitempty"` // in entries; 0 for none
}

type redrive dlq.Redrive

func (r redrive) scope() auth.Scope { return auth.OnSubscription(r.From, names.DeadLetterSubscription) }

func redriveOf(r *http.Request) (order redrive, err error) {
	var body Redrive
	if err := readJSON(r, &body); err != nil {
		return order, err
	}
	audit(r, "from", body.Topic)
	switch order.Limit = body.Limit; {
	case body.Limit < 0:
		return order, fault.New(fault.Invalid, "limit is %d; give a count of entries, or leave it out", body.Limit)
	case body.Limit == 0:
		order.Limit = math.MaxInt
	}
	if order.From, err = names.ParseTopic(body.Topic); err == nil && body.To != "" {
		order.To, err = names.ParseTopic(body.To)
	}
	return order, err
}

func (s *server) routeDeadLetters() {
	route(s, "POST /api/v1/dlq/redrive", auth.Consume, redriveOf, func(r *http.Request, order redrive) (any, error) {
		order.May = func(target names.Topic) error {
			audit(r, "to", target.String())
			return s.may(r, auth.Produce, auth.OnTopic(target))
		}
		order.MayLookUp = func(origin names.Topic) error { return s.may(r, auth.Lookup, auth.OnTopic(origin)) }
		return s.DeadLetters.Redrive(r.Context(), dlq.Redrive(order))
	})
}
