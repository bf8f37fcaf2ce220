package geo

import (
	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/wire"
)

// An item is an entry that a replicator has been delivered, and has not acked.
type item struct {
	id    entry.ID
	data  []byte
	route wire.Route
	// wanted is false for an entry that is not for the other cluster.
	wanted bool
	// credit is what its ack gives back to the dispatcher.
	credit int64
}

// A queue is a replicator's rules: what to send, and what to ack.
//
// Invariant: after settle, the first item is wanted and past confirmed.
type queue struct {
	items []item
	// sent counts the items that the current producer has been through.
	sent int
	// confirmed is the last entry that the other cluster is known to have.
	confirmed entry.ID
}

// A settlement is a run of items that have left the queue.
type settlement struct {
	last   entry.ID
	credit int64
	// messages and bytes count the wanted ones.
	messages, bytes int64
}

// add panics on an entry that cannot be read, which no gateway has let in.
func (q *queue) add(deliver dispatchers.Deliver, cluster string) {
	for _, d := range deliver.Deliveries {
		route, err := wire.RouteOf(d.Data, cluster)
		if err != nil {
			panic(err)
		}
		q.items = append(q.items, item{id: d.ID, data: d.Data, route: route, wanted: route.From == "" && route.Reaches})
	}
	q.items[len(q.items)-1].credit += deliver.Bytes
}

// settle removes the items that need no more, and reports whether there were any.
func (q *queue) settle() (s settlement, found bool) {
	n := 0
	for ; n < len(q.items) && (!q.items[n].wanted || q.items[n].id.Compare(q.confirmed) <= 0); n++ {
		it := &q.items[n]
		if s.last, s.credit = it.id, s.credit+it.credit; it.wanted {
			s.messages, s.bytes = s.messages+int64(it.route.Messages), s.bytes+int64(len(it.data))
		}
	}
	clear(q.items[:n])
	q.items, q.sent = q.items[n:], max(q.sent-n, 0)
	return s, n > 0
}

// next returns the item to send, or nil.
func (q *queue) next() *item {
	for q.sent < len(q.items) {
		it := &q.items[q.sent]
		if q.sent++; it.wanted {
			return it
		}
	}
	return nil
}

// oldest returns the publish time of the first item, or 0.
func (q *queue) oldest() int64 {
	if len(q.items) == 0 {
		return 0
	}
	return q.items[0].route.PublishTime
}
