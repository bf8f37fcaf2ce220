package link

import (
	"context"

	"github.com/geminga-mq/geminga/internal/entry"
)

// An Acker acks on a subscription, and is sent none of its messages.
type Acker struct{ conn *conn }

// NewAcker becomes the subscription's only consumer.
func NewAcker(ctx context.Context, b Broker, topic, subscription string) (*Acker, error) {
	c, err := dial(ctx, b)
	if err != nil {
		return nil, err
	}
	if _, err := c.ask(typeSubscribe, c.subscription(topic, subscription, exclusive, true), succeeded); err != nil {
		c.close(err)
		return nil, err
	}
	return &Acker{c}, nil
}

// Ack returns once the acks are stored. A cumulative one takes a single id.
func (a *Acker) Ack(cumulative bool, ids ...entry.ID) error {
	body := fields{}.number(1, self).flag(2, cumulative)
	for _, id := range ids {
		body = body.message(3, idFields(id))
	}
	f, err := a.conn.ask(typeAck, body.number(8, a.conn.request()), func(f frame) bool { return f.GetAckResponse() != nil })
	if answer := f.GetAckResponse(); err == nil && answer.Code != nil {
		return a.conn.refusal(answer.GetCode(), answer.GetText())
	}
	return err
}

// Close leaves the subscription.
func (a *Acker) Close() { a.conn.leave(typeCloseConsumer) }
