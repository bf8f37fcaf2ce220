package simulation

import (
	"fmt"
	"time"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/session"
	"github.com/geminga-mq/geminga/topics"
)

const maxUnconfirmed = 8

// A producer sends again what is unconfirmed, as Pulsar's clients do.
type producer struct {
	*topic
	number                 int
	sent, confirmed, limit int

	conn     *connection
	attached bool
}

func (p *producer) open(c *connection) any {
	p.conn, p.attached = c, false
	return topics.Attach{Session: c.session, Client: session.Client{Name: fmt.Sprint("producer-", p.number)}, Access: topics.Shared}
}

func (p *producer) receive(msg any) {
	switch msg := msg.(type) {
	case topics.Attached:
		if p.attached = true; int(msg.LastSequence)+1 < p.confirmed {
			p.fail("a confirmed send is lost: producer %d has %d receipts, and its last stored number is %d", p.number, p.confirmed, msg.LastSequence)
		}
		p.publish(p.confirmed)
	case topics.Receipts:
		for _, id := range msg.IDs {
			if id == entry.Earliest {
				p.world.happened(deduplicated)
			} else {
				p.learn(id, message{p.number, p.confirmed})
			}
			p.world.tell("%s: message %v is confirmed as %s", p.name.Local, message{p.number, p.confirmed}, id)
			p.confirmed++
			p.world.happened(sendConfirmed)
		}
	}
}

func (p *producer) act() {
	if p.attached {
		from := p.sent
		p.sent = min(p.sent+pick(1, 1, 3), p.confirmed+maxUnconfirmed, p.limit)
		p.publish(from)
	}
}

func (p *producer) publish(from int) {
	msg := topics.Publish{Session: p.conn.session}
	for i := from; i < p.sent; i++ {
		msg.Sends = append(msg.Sends, topics.Send{
			Header: entry.Header{Messages: 1, PublishTime: time.Now().UnixMilli()}, Data: message{p.number, i}.data(), Sequence: int64(i), LastSequence: int64(i),
		})
	}
	if len(msg.Sends) > 0 {
		p.conn.host.Send(p.conn.topic, msg)
	}
}
