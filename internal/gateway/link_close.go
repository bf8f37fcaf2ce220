package gateway

import (
	"maps"
	"slices"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/session"
	"github.com/geminga-mq/geminga/internal/wire/pb"
)

// close ends a role, after the confirmations that it is due.
func (c *connection) close(r role) {
	l := r.base()
	if l.closing {
		return
	}
	if l.closing = true; l.actor.IsZero() {
		c.ended(r)
		return
	}
	letter := r.farewell(c.session(l.id))
	c.host.Send(letter.To, letter.Message)
}

func closeOnRequest[R role](c *connection, byID map[uint64]R, msg *pb.Close) {
	r, ok := byID[msg.GetId()]
	if !ok {
		c.succeed(msg.GetRequest())
		return
	}
	if l := r.base(); len(l.closers) < maxRequests {
		l.closers = append(l.closers, msg.GetRequest())
	}
	c.close(r)
}

func (c *connection) ended(r role) {
	l := r.base()
	if !l.live {
		c.refused(r, session.Refused{Err: fault.New(fault.Unavailable, "%s was closed before it was ready; try again", l.topic)})
		return
	}
	if !l.closing || l.revoked && len(l.closers) == 0 {
		r.dropped(c)
	}
	c.forget(r)
}

func (c *connection) topicEnded(topic kit.PID) {
	roles := maps.Clone(c.watched[topic])
	for _, id := range slices.Sorted(maps.Keys(roles)) {
		c.ended(roles[id])
	}
}

func (c *connection) reject(r role, err error) {
	c.fail(r.base().request, err)
	c.forget(r)
}

func (c *connection) forget(r role) {
	l := r.base()
	c.release(l)
	r.remove(c)
	for _, request := range l.closers {
		c.succeed(request)
	}
	c.closeIfFinished()
}

// closeNotice names the new owner of a topic that is moving, which spares the
// client its backoff and a lookup.
func (c *connection) closeNotice(l *link) *pb.Close {
	notice, b := &pb.Close{Id: &l.client.ID, Request: new(uint64(noRequest))}, c.gateway.Broker
	if bundle, err := b.Catalog.View().BundleOf(l.topic); err == nil && !c.gateway.Addresses.Relayed() {
		heir := b.Placement.Destination(bundle)
		notice.MovedTo, notice.MovedToTls = heir.Pulsar, heir.PulsarTLS
	}
	return notice
}
