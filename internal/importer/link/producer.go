package link

import (
	"context"
	"fmt"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/wire"
)

// window is how many sends may lack their receipts. Then Send waits.
const window = 1000

// A Producer is a topic's only one. What a node stores of its sends is always the
// first so many, provided that the topic deduplicates.
type Producer struct {
	conn            *conn
	sent, confirmed int64 // sequence numbers
	last            entry.ID
}

// Produce returns once no earlier producer can add to the topic any more.
func Produce(ctx context.Context, b Broker, topic string) (*Producer, error) {
	c, err := dial(ctx, b)
	if err != nil {
		return nil, err
	}
	const alone = 1
	f, err := c.ask(typeProducer, fields{}.text(1, topic).number(2, self).number(3, c.request()).text(4, names.Importer).number(10, alone),
		func(f frame) bool { return f.GetProducerSuccess() != nil })
	if err != nil {
		c.close(err)
		return nil, err
	}
	last := f.GetProducerSuccess().GetLastSequence()
	return &Producer{conn: c, sent: last, confirmed: last, last: entry.Earliest}, nil
}

// Send sends an entry's bytes, and does not wait for the receipt.
func (p *Producer) Send(data []byte) error {
	if limit := p.conn.maxMessage; len(data) > limit+wire.Slack/2 {
		return fmt.Errorf("it has %d bytes, and the node takes %d; raise broker.max_message_size", len(data), limit)
	}
	if err := p.settle(window - 1); err != nil {
		return err
	}
	p.sent++
	return p.conn.write(typeSend, fields{}.number(1, self).number(2, p.sent), data)
}

// Flush waits until all sends are stored, and returns the id of the last.
func (p *Producer) Flush() (entry.ID, error) {
	err := p.settle(0)
	return p.last, err
}

// settle takes the receipts that have come, and waits until few enough are owed.
func (p *Producer) settle(owed int64) error {
	for p.sent-p.confirmed > owed || p.sent > p.confirmed && len(p.conn.frames) > 0 {
		f, err := p.conn.await(answerTime, func(f frame) bool { return f.GetReceipt() != nil })
		if err != nil {
			return err
		}
		p.confirmed++
		if p.last = idOf(f.GetReceipt().GetId()); f.GetReceipt().GetSequence() != p.confirmed || p.last == entry.Earliest {
			return fmt.Errorf("%s did not store send %d in its turn", p.conn.broker.URL, p.confirmed)
		}
	}
	return nil
}

// Close ends the producer. Sends that were not flushed may or may not be stored.
func (p *Producer) Close() { p.conn.leave(typeCloseProducer) }
