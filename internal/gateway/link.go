package gateway

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/broker"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/session"
	"github.com/geminga-mq/geminga/internal/wire/pb"
)

const (
	// maxLinks is the most producers and consumers of one connection.
	maxLinks = 100_000
	// noRequest is the request id of a close that the broker begins.
	noRequest = math.MaxUint64
)

// A role is a producer or a consumer.
type role interface {
	base() *link
	// greeting and farewell begin and end a session.
	greeting(session.Session) any
	farewell(session.Session) kit.Letter
	// pass sends on what was gathered from a batch.
	pass(*connection)
	// remove frees the client's id and the role's credit.
	remove(*connection)
	// dropped tells the client to connect again.
	dropped(*connection)
}

// A link is a role's attachment to its topic. While the topic restarts or
// unloads, the link tries again under new sessions, and the client just waits.
type link struct {
	client session.Client
	entrance
	request uint64

	id        session.ID
	admission      // zero between attempts
	live      bool // the client has been told of success
	retries   int
	giveUpAt  time.Time
	// replaces is the session that had the client's id, if that may not have left the
	// topic when this attempt got there, and so may count against a limit.
	replaces session.ID

	closing bool
	revoked bool     // it is closing because its grant has gone
	closers []uint64 // the requests that wait for the end
	// gathering is set while the role is in connection.gathered.
	gathering bool
}

func (l *link) base() *link { return l }

type links struct {
	roles       map[session.ID]role
	lastSession session.ID
	// watched has the roles on each topic, so that the end of one costs only its own.
	watched map[kit.PID]map[session.ID]role
}

func newLinks() links {
	return links{roles: map[session.ID]role{}, watched: map[kit.PID]map[session.ID]role{}}
}

// withRole runs fn unless the session is over.
func withRole[R role](c *connection, id session.ID, fn func(R)) {
	if r, ok := c.roles[id].(R); ok {
		fn(r)
	}
}

func (c *connection) rolesWhere(match func(*link) bool) []role {
	var found []role
	for _, id := range slices.Sorted(maps.Keys(c.roles)) {
		if r := c.roles[id]; match(r.base()) {
			found = append(found, r)
		}
	}
	return found
}

func (c *connection) newLink(topic, name string, id, request uint64, metadata []*pb.Property) (link, error) {
	l := link{request: request, entrance: entrance{createTopic: true}, client: session.Client{
		Name: name, ID: id, Address: c.socket.RemoteAddr().String(), Version: c.hello.ClientVersion, Since: time.Now(),
	}}
	if len(c.roles) >= maxLinks {
		return l, fault.New(fault.NotAllowed, "the connection has the limit of %d producers and consumers; close some", maxLinks)
	}
	var err error
	if l.topic, err = names.ParseTopic(topic); err != nil {
		return l, err
	}
	if l.client.Metadata, err = properties(metadata); err != nil {
		return l, err
	}
	return l, names.CheckClient(name)
}

func properties(list []*pb.Property) (map[string]string, error) {
	byKey, size := map[string]string{}, 0
	for _, p := range list {
		byKey[p.Key], size = p.Value, size+len(p.Key)+len(p.Value)
	}
	if size > session.MaxPropertyBytes {
		return nil, fault.New(fault.NotAllowed, "properties of %d bytes: the limit is %d", size, session.MaxPropertyBytes)
	}
	return byKey, nil
}

// repeated says why a request for an id that is in use cannot succeed again.
func (l *link) repeated(topic names.Topic) error {
	switch {
	case l.topic != topic:
		return fault.New(fault.NotAllowed, "id %d is in use for %s on this connection; close that first", l.client.ID, l.topic)
	case !l.live:
		return fault.New(fault.Unavailable, "id %d is still being attached to %s; wait for that answer", l.client.ID, l.topic)
	}
	return nil
}

// open begins an attempt once wait, which may be nil, has returned.
func (c *connection) open(r role, wait func(context.Context) error) {
	l := r.base()
	c.release(l)
	c.lastSession++
	l.id, c.roles[c.lastSession] = c.lastSession, r
	id, entrance := l.id, l.entrance
	request(c, func(ctx context.Context) (admission, error) {
		if wait != nil {
			if err := wait(ctx); err != nil {
				return admission{}, err
			}
		}
		return entrance.enter(ctx, c.gateway.Broker)
	}, func(admitted admission, err error) {
		actor := admitted.actor
		switch {
		case c.roles[id] == nil: // The client has closed it meanwhile.
		case err != nil:
			c.reject(r, err)
		default:
			if l.admission = admitted; c.watched[actor] == nil {
				c.watched[actor] = map[session.ID]role{}
				c.host.Watch(actor)
			}
			c.watched[actor][id] = r
			if c.roles[l.replaces] == nil {
				l.replaces = 0
			}
			c.host.Send(actor, r.greeting(c.session(id)))
		}
	})
}

// release forgets a link's session, so that late messages for it find no one.
func (c *connection) release(l *link) {
	delete(c.roles, l.id)
	if l.actor.IsZero() {
		return
	}
	if delete(c.watched[l.actor], l.id); len(c.watched[l.actor]) == 0 {
		delete(c.watched, l.actor)
		c.host.Unwatch(l.actor)
	}
	l.admission = admission{}
}

func (c *connection) refused(r role, msg session.Refused) {
	l := r.base()
	if l.retries == 0 {
		l.giveUpAt = time.Now().Add(broker.Patience)
	}
	contested := !msg.Holder.IsZero() && msg.Holder != c.host.Self()
	passing := errors.Is(msg.Err, fault.Unavailable) || msg.Holder == c.host.Self() && c.isLeaving(l.actor) ||
		l.replaces != 0 && errors.Is(msg.Err, fault.ConsumerBusy)
	if l.closing || time.Now().After(l.giveUpAt) || !contested && !passing {
		c.reject(r, msg.Err)
		return
	}
	pause := broker.Pause(l.retries)
	l.retries++
	c.open(r, func(ctx context.Context) error {
		// The holder may be this very client, on a socket that died unnoticed.
		if contested {
			if _, err := kit.Ask[kit.Done](ctx, c.host.System(), msg.Holder, probe{}); err == nil {
				return msg.Err
			}
		}
		select {
		case <-ctx.Done():
			return msg.Err
		case <-time.After(pause):
			return nil
		}
	})
}

// isLeaving reports whether a role on the topic is being closed. A consumer that
// is cancelled before it has joined leaves only after its successor has asked.
func (c *connection) isLeaving(topic kit.PID) bool {
	for _, r := range c.watched[topic] {
		if r.base().closing {
			return true
		}
	}
	return false
}
