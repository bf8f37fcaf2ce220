package gateway

import (
	"context"

	"github.com/geminga-mq/geminga/internal/auth"
)

// recheck tells connections that keys or grants have changed.
type recheck struct{}

// recheck ends whatever the client could not begin now.
func (c *connection) recheck() {
	if c.hello == nil || c.finishing {
		return
	}
	c.reverify()
	clear(c.seekers)
	view := c.gateway.Broker.Catalog.View()
	for _, r := range c.rolesWhere(func(l *link) bool { return !l.closing }) {
		l := r.base()
		rule, on := auth.Produce, auth.OnTopic(l.topic)
		if k, ok := r.(*consumer); ok {
			rule, on.Subscription = auth.Consume, k.subscribe.Subscription.Name
		} else if r.(*producer).replicates() {
			rule = replicatorRule
		}
		if c.login.May(rule, on, view) != nil {
			l.revoked = true
			c.close(r)
		}
	}
	for id, w := range c.watchers.byID {
		if c.login.May(auth.Lookup, auth.OnNamespace(w.namespace), view) != nil {
			delete(c.watchers.byID, id)
		}
	}
}

// followAccess has the connections recheck after each change, until ctx ends.
func (g *Gateway) followAccess(ctx context.Context) {
	view, keys := g.Broker.Catalog.View(), g.Verifier.Changed()
	g.running.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-keys:
				keys = g.Verifier.Changed()
			case <-view.Outdated():
				last := view
				if view = g.Broker.Catalog.View(); view.AccessVersion() == last.AccessVersion() {
					continue
				}
			}
			g.Broker.System.Send(g.child.PID(), recheck{})
		}
	})
}
