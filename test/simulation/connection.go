package simulation

import (
	"context"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/session"
)

const connectionKind = "connection"

// A client is a producer or a consumer. It outlives its connections, and waits on
// each for as long as that lasts: the cluster must answer, or end the session.
type client interface {
	// open returns the message for the topic that starts a session.
	open(*connection) any
	receive(msg any)
	// act is called at intervals.
	act()
}

// A connection is an actor that stands for a gateway's, and holds one session.
type connection struct {
	life    *life
	client  client
	topic   kit.PID
	host    *kit.Host
	session session.Session
	closed  context.CancelFunc
}

// connect keeps a client connected, through one node after another.
func (t *topic) connect(c client) {
	t.world.spawn(func() {
		for t.world.wait(50*time.Millisecond + upTo(400*time.Millisecond)) {
			t.world.useAny(func(ctx context.Context, l *life) {
				ctx, closed := context.WithCancel(ctx)
				defer closed()
				if pid, err := t.find(ctx, l); err == nil {
					l.system.Spawn(kit.Spec{Kind: connectionKind, Temporary: true, New: func() kit.Actor {
						return &connection{life: l, client: c, topic: pid, closed: closed}
					}})
					<-ctx.Done()
				}
			})
		}
	})
}

func (t *topic) find(ctx context.Context, l *life) (pid kit.PID, err error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	listed, err := l.member.Catalog().View().Topic(t.name)
	if err == nil {
		pid, err = l.member.Find(ctx, listed.Ref)
	}
	return pid, err
}

func (c *connection) Start(h *kit.Host) {
	if c.host, c.session = h, (session.Session{Conn: h.Self(), ID: 1}); c.life.over {
		return
	}
	h.Watch(c.topic)
	h.Send(c.topic, c.client.open(c))
	c.actSoon()
}

func (c *connection) actSoon() {
	c.host.After(upTo(pick(3*time.Millisecond, 1500*time.Millisecond)), func() {
		switch {
		case c.life.over:
		case c.life.world.storm.raging && oneIn(25):
			c.host.Stop()
		default:
			c.client.act()
			c.actSoon()
		}
	})
}

func (c *connection) Receive(msg any) {
	switch msg.(type) {
	case kit.Terminated, session.Refused, session.Ended:
		c.host.Stop()
	default:
		if !c.life.over {
			c.client.receive(msg)
		}
	}
}

func (c *connection) Stop() {
	c.host.Unwatch(c.topic)
	c.closed()
}
