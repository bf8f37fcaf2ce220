package simulation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/topics"
)

// A topic is what the clients of one know.
type topic struct {
	world         *world
	name          names.Topic
	producers     []*producer
	subscriptions []*subscription
	// entries has what each id has stood for, in a receipt or a delivery.
	entries map[entry.ID]message
}

// A message is known by its producer's number, and its own.
type message struct{ producer, sequence int }

// data is now and then large enough for Pebble to keep it apart from its key.
func (m message) data() []byte {
	return fmt.Appendf(nil, "%d %d %s", m.producer, m.sequence, strings.Repeat("x", m.sequence%7/6*600))
}

func newTopic(w *world, name names.Topic) *topic {
	t := &topic{world: w, name: name, entries: map[entry.ID]message{}}
	for i := range pick(1, 2) {
		t.producers = append(t.producers, &producer{topic: t, number: i, limit: 1 << 30})
	}
	if t.subscribe("first"); oneIn(2) {
		// This one holds all entries until the end, so none is lost unseen after its ack.
		t.subscribe("last")
	}
	return t
}

func (t *topic) subscribe(name string) {
	s := &subscription{
		topic: t, name: name, kind: pick(dispatchers.Exclusive, dispatchers.Failover, dispatchers.Shared),
		delivered: map[entry.ID]bool{}, acked: map[entry.ID]time.Time{},
	}
	t.subscriptions = append(t.subscriptions, s)
}

func (t *topic) createSubscriptions(ctx context.Context, l *life) error {
	pid, err := t.find(ctx, l)
	for _, s := range t.subscriptions {
		if err == nil {
			_, err = kit.Ask[kit.Done](ctx, l.system, pid, topics.CreateSubscription{Subscription: s.spec()})
		}
		if errors.Is(err, fault.Exists) {
			err = nil
		}
	}
	return err
}

func (t *topic) startClients() {
	s := t.subscriptions[0]
	if s.addConsumer(); s.kind == dispatchers.Shared {
		s.addConsumer()
	}
	for _, p := range t.producers {
		t.connect(p)
	}
}

// finish has each producer send one more message, and the last subscription read.
func (t *topic) finish() {
	for _, p := range t.producers {
		p.limit = p.sent + 1
	}
	for _, s := range t.subscriptions[1:] {
		s.addConsumer()
	}
}

func (t *topic) fail(format string, args ...any) {
	t.world.fail("%s, in topic %s", fmt.Sprintf(format, args...), t.name.Local)
}

func (t *topic) learn(id entry.ID, m message) {
	if before, known := t.entries[id]; known && before != m {
		t.fail("a send is lost: entry %s was message %v, and is now %v", id, before, m)
	}
	t.entries[id] = m
}

func (w *world) drained() error {
	for _, t := range w.topics {
		total := 0
		for _, p := range t.producers {
			if total += p.limit; p.confirmed < p.limit {
				return fmt.Errorf("producer %d of topic %s has %d receipts for %d sends", p.number, t.name.Local, p.confirmed, p.limit)
			}
		}
		for _, s := range t.subscriptions {
			if len(s.delivered) < total {
				return fmt.Errorf("a send is lost or stuck: subscription %s of topic %s has had %d of %d", s.name, t.name.Local, len(s.delivered), total)
			}
			if slices.ContainsFunc(s.consumers, (*consumer).busy) {
				return fmt.Errorf("a consumer of subscription %s of topic %s has not joined, or waits for an ack", s.name, t.name.Local)
			}
		}
	}
	return nil
}

func compareIDs(a, b entry.ID) int {
	return cmp.Or(cmp.Compare(a.Ledger, b.Ledger), cmp.Compare(a.Entry, b.Entry))
}

// check holds once all is drained: each message is stored once, in its producer's order.
func (t *topic) check() {
	next := make([]int, len(t.producers))
	for _, id := range slices.SortedFunc(maps.Keys(t.entries), compareIDs) {
		m := t.entries[id]
		if m.sequence != next[m.producer] {
			t.fail("a duplicate, a loss or a wrong order: entry %s is message %v, where its producer's next is %d", id, m, next[m.producer])
		}
		next[m.producer]++
		for _, s := range t.subscriptions {
			if !s.delivered[id] {
				t.fail("a send is lost: subscription %s has not had entry %s", s.name, id)
			}
		}
	}
}
