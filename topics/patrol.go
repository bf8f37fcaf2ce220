package topics

import (
	"slices"
	"time"

	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/millis"
	"github.com/geminga-mq/geminga/internal/policy"
)

// backlogLimits are the policies that a patrol enforces.
type backlogLimits struct {
	ttl       time.Duration
	size, age policy.Quota
}

func (t *core) limits() backlogLimits {
	if !t.persistent() {
		return backlogLimits{}
	}
	return backlogLimits{policy.MessageTTL.In(t.policies).Duration(), policy.SizeQuota.In(t.policies), policy.AgeQuota.In(t.policies)}
}

func (l backlogLimits) any() bool { return l.ttl > 0 || l.size.Size > 0 || l.age.Age > 0 }

func (l backlogLimits) stopProducers() bool {
	return l.size.Size > 0 && l.size.Overflow != policy.EvictBacklog || l.age.Age > 0 && l.age.Overflow != policy.EvictBacklog
}

// A patrol enforces the TTL and the backlog quotas of durable subscriptions. Each
// round has the entries surveyed, and then the dispatchers discard what is to go.
// A round runs when something has changed or has become due, and so that it costs
// little, no more often than the sweep.
type patrol struct {
	backlogLimits
	busy  bool // a round is under way
	stale bool // something has changed since the last round began
	// began is when the limits were set, and last when a round under them began.
	began, last time.Time
	// judged says that a round under these limits has ended, and over is its verdict.
	judged bool
	over   *fault.Error
	due    int64 // when time alone gives it work, in Unix milliseconds; 0 if never
	// The last survey has found the entries from floor up to aged expired. It has not
	// looked at earlier ones, which a seek or a new subscription can bring back.
	floor, aged entry.Position
}

func (p *patrol) begin(limits backlogLimits, now time.Time) {
	if limits != p.backlogLimits {
		*p = patrol{backlogLimits: limits, busy: p.busy, stale: true, began: now}
	}
}

func (p *patrol) settled() bool { return !p.busy && (!p.stale || !p.any()) }

// patrolAt returns when the next round is to begin; zero if none is.
func (t *core) patrolAt() time.Time {
	p := &t.patrol
	next := p.last.Add(t.SweepInterval)
	switch {
	case p.busy || !p.any() || !p.stale && p.due == 0:
		return time.Time{}
	case !p.stale:
		return later(next, time.UnixMilli(p.due))
	case !p.judged && !t.heardFromAll():
		return p.began.Add(t.SweepInterval)
	case !p.judged || t.errand:
		return t.now
	}
	return next
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func (t *core) tickPatrol() {
	if at := t.patrolAt(); at.IsZero() || at.After(t.now) {
		return
	}
	p := &t.patrol
	p.busy, p.stale, p.last = true, false, t.now
	s := survey{backlogLimits: p.backlogLimits, now: t.now.UnixMilli(), index: t.index, ledgers: slices.Clone(t.ledgers), end: t.durable.Ledgers.End}
	s.floor = s.end
	for _, sub := range t.patrolled() {
		s.floor = min(s.floor, max(sub.hold, t.index.First()))
	}
	if s.floor >= p.floor {
		s.aged = p.aged
	}
	t.do(s)
}

func (t *core) patrolled() []*subscription {
	return slices.DeleteFunc(slices.Clone(t.subscriptions.list), func(sub *subscription) bool { return !sub.durable || !sub.heard })
}

func (t *core) surveyed(s survey, found findings, now time.Time) {
	p := &t.patrol
	if t.now = now; s.backlogLimits != p.backlogLimits || t.retirement != nil {
		p.busy, p.stale = false, true
		return
	}
	p.judged, p.due, p.floor, p.aged, p.over = true, found.due, s.floor, found.aged, found.over
	if max(found.evict, found.aged) > t.durable.Stable() {
		p.due = s.now // Those behind an open transaction cannot go yet.
	}
	if p.over != nil {
		t.dismissProducers(p.over)
	}
	var orders []order
	for _, sub := range t.patrolled() {
		if t.geo.need > 0 && replicates(sub.name) {
			continue // Its progress confirms sends.
		}
		// A subscription that reads the compacted view can be before every stored entry.
		hold := max(sub.hold, s.index.First())
		if hold < found.evict {
			orders = append(orders, order{sub.id, dispatchers.Discard{Before: s.index.At(found.evict)}})
		}
		// One that has come before the floor since the survey began waits for the next.
		if s.floor <= hold && hold < found.aged && found.evict < found.aged {
			orders = append(orders, order{sub.id, dispatchers.Discard{Before: s.index.At(found.aged), SpareFrom: s.cutoff()}})
		}
	}
	if p.busy = len(orders) > 0; p.busy {
		t.do(discard{orders})
	}
}

// discarded takes whether every dispatcher has done as it was told.
func (t *core) discarded(all bool) {
	p := &t.patrol
	if p.busy = false; !all {
		p.due = millis.Earlier(p.due, p.last.UnixMilli())
	}
}

// overQuota returns why the backlog keeps new messages out. Its clients are made
// to wait for a topic's first round, or one that sends and leaves at once would
// always get past the quota of an idle topic.
func (t *core) overQuota() *fault.Error {
	if p := &t.patrol; p.judged || !p.stopProducers() {
		return p.over
	}
	return fault.New(fault.Unavailable, "its backlog is being measured; try again")
}
