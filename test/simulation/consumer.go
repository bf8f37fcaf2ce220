package simulation

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/topics"
)

const window = 1 << 20

// A subscription is what its consumers have been told.
type subscription struct {
	*topic
	name      string
	kind      dispatchers.Type
	delivered map[entry.ID]bool
	// acked has when each ack was first confirmed.
	acked     map[entry.ID]time.Time
	consumers []*consumer
}

func (s *subscription) spec() topics.NewSubscription {
	return topics.NewSubscription{Name: s.name, Durable: true, Start: entry.Earliest}
}

func (s *subscription) addConsumer() {
	c := &consumer{subscription: s}
	s.consumers = append(s.consumers, c)
	s.connect(c)
}

// A consumer acks in any order, and so leaves holes.
type consumer struct {
	*subscription
	conn       *connection
	opened     time.Time
	dispatcher kit.PID
	last       entry.ID
	unacked    []entry.ID
	acking     [][]entry.ID // by Feedback
}

func (c *consumer) busy() bool { return c.dispatcher.IsZero() || len(c.unacked)+len(c.acking) > 0 }

func (c *consumer) open(conn *connection) any {
	*c = consumer{subscription: c.subscription, conn: conn, opened: time.Now(), last: entry.Earliest}
	return topics.Subscribe{
		Subscription: c.spec(),
		Consumer:     dispatchers.Consumer{Session: conn.session, Mode: dispatchers.Mode{Type: c.kind}, Window: window},
	}
}

func (c *consumer) receive(msg any) {
	switch msg := msg.(type) {
	case dispatchers.Joined:
		c.dispatcher = msg.Dispatcher
		c.conn.host.Send(c.dispatcher, dispatchers.Feedback{Session: c.conn.session, Permits: 1 << 20})
	case dispatchers.Deliver:
		for _, d := range msg.Deliveries {
			c.take(d)
		}
		c.conn.host.Send(c.dispatcher, dispatchers.Drained{Session: c.conn.session, Bytes: msg.Bytes, Window: window})
	case dispatchers.Acked:
		if len(msg.Refused) > 0 {
			c.fail("an ack of %v is refused: %v", c.acking[0], msg.Refused[0].Err)
		}
		for _, id := range c.acking[0] {
			c.world.tell("%s/%s: the ack of %s is confirmed", c.topic.name.Local, c.name, id)
			c.acked[id] = cmp.Or(c.acked[id], time.Now())
			c.world.happened(ackConfirmed)
		}
		c.acking = c.acking[1:]
	}
}

func (c *consumer) take(d dispatchers.Delivery) {
	var m message
	if _, err := fmt.Sscan(string(d.Data), &m.producer, &m.sequence); err != nil || string(m.data()) != string(d.Data) {
		c.fail("entry %s holds %.40q, which no one has sent", d.ID, d.Data)
		return
	}
	c.world.tell("%s/%s: message %v is delivered as %s", c.topic.name.Local, c.name, m, d.ID)
	// A deposed owner may still feed an older session what another consumer has acked since.
	if at, acked := c.acked[d.ID]; acked && at.Before(c.opened) {
		c.fail("a confirmed ack is undone: subscription %s has entry %s again", c.name, d.ID)
	}
	if !c.kind.Concurrent() && compareIDs(d.ID, c.last) <= 0 {
		c.fail("a wrong order: subscription %s has entry %s after %s", c.name, d.ID, c.last)
	}
	if c.learn(d.ID, m); c.delivered[d.ID] {
		c.world.happened(redelivered)
	}
	c.delivered[d.ID], c.last, c.unacked = true, d.ID, append(c.unacked, d.ID)
}

func (c *consumer) act() {
	if len(c.unacked) == 0 {
		return
	}
	var ids []entry.ID
	feedback := dispatchers.Feedback{Session: c.conn.session}
	if !c.kind.Concurrent() && oneIn(4) {
		count := 1 + rand.IntN(len(c.unacked))
		ids, c.unacked = slices.Clone(c.unacked[:count]), c.unacked[count:]
		feedback.Acks = []dispatchers.Ack{{ID: ids[count-1], Cumulative: true}}
	} else {
		c.unacked = slices.DeleteFunc(c.unacked, func(id entry.ID) bool {
			if c.world.storm.raging && oneIn(3) {
				return false
			}
			ids, feedback.Acks = append(ids, id), append(feedback.Acks, dispatchers.Ack{ID: id})
			return true
		})
	}
	if len(ids) > 0 {
		c.acking = append(c.acking, ids)
		c.conn.host.Send(c.dispatcher, feedback)
	}
}
