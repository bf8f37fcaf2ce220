package topics

import (
	"slices"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/millis"
	"github.com/geminga-mq/geminga/internal/records"
)

// sweepSoon notes that a ledger or a subscription may have lost its use.
func (t *core) sweepSoon() {
	if t.sweepAt.IsZero() {
		t.sweepAt = t.now.Add(t.SweepInterval)
	}
}

// tick does what the passing of time calls for.
func (t *core) tick(now time.Time) {
	t.now = now
	t.tickFarewells()
	if t.retirement != nil {
		t.finishRetiring()
		return
	}
	t.tickRates()
	t.tickPatrol()
	t.closeAgedLedger()
	t.inquireIfDue()
	t.compactIfDue()
	t.archiveIfDue()
	if due := t.marksDue(); due != 0 && due <= now.UnixMilli() {
		t.expireMarks(now.Add(-markLife).UnixMilli())
	}
	if !t.sweepAt.IsZero() && !t.sweepAt.After(now) || t.policyDue != 0 && t.policyDue <= now.UnixMilli() {
		t.sweep()
	}
	if at := t.idleAt(); !at.IsZero() && !at.After(now) || t.errand && !t.working() && t.heardFromAll() && t.patrol.settled() {
		t.rest()
	}
}

func (t *core) sweep() {
	t.sweepAt, t.policyDue = time.Time{}, 0
	for _, sub := range slices.Clone(t.subscriptions.list) {
		t.dropIfAbandoned(sub)
	}
	t.trim()
	t.retireUnused()
}

// wakeAt returns when tick next has work; zero if never.
func (t *core) wakeAt() (first time.Time) {
	if r := t.retirement; r != nil {
		if r.finished {
			return time.Time{}
		}
		if at := t.geo.farewellAt(); !at.IsZero() && at.Before(r.deadline) {
			return at
		}
		return r.deadline
	}
	for _, at := range [...]time.Time{t.sweepAt, t.idleAt(), t.patrolAt(), t.rates.passAt(), t.rates.followAt, t.geo.farewellAt(), millis.Time(t.policyDue), millis.Time(t.due())} {
		if !at.IsZero() && (first.IsZero() || at.Before(first)) {
			first = at
		}
	}
	return first
}

// due returns when the stored state next changes by itself, in Unix
// milliseconds; 0 if never.
func (t *core) due() int64 {
	return millis.Earlier(millis.Earlier(t.ledgerDue(), t.marksDue()), millis.Earlier(t.inquireAt, millis.Earlier(t.compactionDue(), t.archiveDue())))
}

func (t *core) heardFromAll() bool {
	return !slices.ContainsFunc(t.subscriptions.list, func(sub *subscription) bool { return !sub.heard })
}

// trim drops the ledgers that are passed, and that no retention keeps.
func (t *core) trim() { t.dropLedgers(t.unretained(t.passed())) }

func (t *core) shed(sender kit.PID) {
	t.closeLedger()
	t.dropLedgers(t.passed())
	t.answer(sender, kit.Done{})
}

// passed counts the closed ledgers that every subscription has passed, and no open
// transaction or compaction holds back.
func (t *core) passed() int {
	hold := min(t.view().Stable(), t.compactionHold())
	for _, sub := range t.subscriptions.list {
		hold = min(hold, sub.hold)
	}
	// A seek is resolved against what is durable, and must find its end stored.
	hold = min(hold, t.durable.Ledgers.End)
	n := 0
	for n < len(t.ledgers) && t.ledgers[n].closed && t.index.EndOf(n) <= hold {
		n++
	}
	return n
}

// dropLedgers drops the n oldest.
func (t *core) dropLedgers(n int) {
	t.dropSegments(n)
	for _, l := range t.ledgers[:n] {
		t.next.trimsDelays = t.next.trimsDelays || l.earliestDue != 0
	}
	if n > 0 {
		t.record(&records.TopicEvent{Event: &records.TopicEvent_Trimmed{Trimmed: uint64(n)}})
		t.next.trimmed = true
	}
	if t.durable.Ledgers.End < t.index.End {
		t.sweepSoon()
	}
}
