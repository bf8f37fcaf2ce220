package topics

import (
	"container/list"
	"slices"
	"sync"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
)

// idleCost is about what the actors of an idle topic hold, in bytes, and those of
// each of its subscriptions again.
const idleCost = 8 << 10

// Idlers are the topics of a node that run and have no clients. When they cost more
// than their share of memory, those used longest ago stop before their IdleTimeout.
// Any goroutine may use them.
type Idlers struct {
	mu          sync.Mutex
	seats       list.List // of *seat, the one used longest ago first
	cost, limit int64
}

// NewIdlers takes their share of memory, in bytes.
func NewIdlers(limit int64) *Idlers { return &Idlers{limit: limit} }

// A seat is one topic's place among the Idlers, whose lock guards it.
type seat struct {
	topic kit.PID
	cost  int64
	at    *list.Element // nil while it has none
}

// crowdedOut tells a topic that it has lost its seat.
type crowdedOut struct{}

// sit puts s last, or with a cost of 0 removes it. It returns the topics that are
// to make room, which never include that of s.
func (i *Idlers) sit(s *seat, cost int64) (out []kit.PID) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.remove(s); cost == 0 {
		return nil
	}
	for i.cost+cost > i.limit && i.seats.Len() > 0 {
		oldest := i.seats.Front().Value.(*seat)
		i.remove(oldest)
		out = append(out, oldest.topic)
	}
	s.at, s.cost = i.seats.PushBack(s), cost
	i.cost += cost
	return out
}

func (i *Idlers) remove(s *seat) {
	if s.at != nil {
		i.seats.Remove(s.at)
		s.at, i.cost = nil, i.cost-s.cost
	}
}

// idleSince returns when a topic that could stop early was last used; zero for any
// other. One that has never been used is on an errand, or about to get the request
// that it was started for.
func (t *core) idleSince() time.Time {
	if len(t.clients) > 0 || t.errand || t.retirement != nil {
		return time.Time{}
	}
	// A reader that has sought is on its way back, to a place that only memory holds.
	if slices.ContainsFunc(t.subscriptions.list, func(sub *subscription) bool { return !sub.durable }) {
		return time.Time{}
	}
	return t.lastUsed
}

// makeRoom has an idle topic stop as soon as it has done what is due, unless it is used first.
func (t *core) makeRoom() { t.errand = t.errand || !t.idleSince().IsZero() }

// idling is a topic actor's side of the Idlers.
type idling struct {
	seat  seat
	since time.Time // as they were last told
}

// reseat tells the Idlers if the topic has been used, or has become idle or busy.
func (a *topic) reseat(since time.Time) {
	if a.cfg.Idlers == nil || since.Equal(a.idling.since) {
		return
	}
	var cost int64
	if a.idling.since = since; !since.IsZero() {
		cost = idleCost * int64(1+len(a.core.subscriptions.list))
	}
	for _, other := range a.cfg.Idlers.sit(&a.idling.seat, cost) {
		a.host.Send(other, crowdedOut{})
	}
}
