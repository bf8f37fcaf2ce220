package dispatchers

import (
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/txn"
)

// A Cause says what a subscription waits for.
type Cause string

// The causes that a dispatcher can see.
const (
	CaughtUp        Cause = "caught_up"
	Moving          Cause = "moving"
	AwaitingAck     Cause = "awaiting_ack"
	NoConsumer      Cause = "no_consumer"
	NoPermits       Cause = "no_permits"
	UnackedLimit    Cause = "unacked_limit"
	SlowSocket      Cause = "slow_connection"
	DrainingKey     Cause = "draining_key"
	UnownedKey      Cause = "unowned_key"
	Delay           Cause = "delay"
	RateLimit       Cause = "rate_limit"
	Burying         Cause = "dead_letter"
	Suspect         Cause = "suspect"
	OpenTransaction Cause = "open_transaction"
	PendingAck      Cause = "pending_ack"
	Archive         Cause = "archive"
)

// Diagnose asks for a Diagnosis that lists at most so many of the oldest unacked entries.
type Diagnose struct{ Entries int }

// A Diagnosis says why a subscription's backlog is not smaller.
type Diagnosis struct {
	Cause Cause
	// Culprit is the consumer that the cause lies with, if it lies with one.
	Culprit *ConsumerStats
	// Stuck is the entry whose key is draining or has no owner.
	Stuck entry.ID
	// Txn is the transaction that holds entries back, or has their acks pending.
	Txn txn.ID
	// Limit is the unacked limit that is reached.
	Limit  int64
	Oldest []Outstanding
	Census Census
	// Strip is the cursor from a little before its first unacked entry to the topic's end.
	Strip []Stretch
}

// An Outstanding entry is unacked, and with Holder, unless that is nil.
type Outstanding struct {
	ID           entry.ID
	Left         entry.AckSet // nil unless the batch is acked in part
	Holder       *ConsumerStats
	Redeliveries uint32
}

func (d *core) diagnose(entries int, now time.Time) Diagnosis {
	ledgers := d.extent.Ledgers
	found := Diagnosis{Strip: d.strip()}
	for _, s := range found.Strip {
		found.Census.add(s.Census)
	}
	found.Census.Acked = int64(ledgers.End) - d.progress.Backlog(ledgers.End)
	for i := range min(int64(entries), d.progress.Backlog(d.extent.Stable())) {
		p := nthUnacked(d.progress.Progress, i, ledgers.End)
		found.Oldest = append(found.Oldest, Outstanding{
			ID: ledgers.ID(p), Left: d.progress.Left(p), Holder: d.holderOf(p).describe(now), Redeliveries: d.progress.Redeliveries(p),
		})
	}
	var culprit *consumer
	found.Cause, culprit = d.cause(&found, now)
	found.Culprit = culprit.describe(now)
	return found
}

// cause puts what keeps entries from being sent before what keeps them from being acked.
func (d *core) cause(found *Diagnosis, now time.Time) (Cause, *consumer) {
	floor := d.progress.Floor()
	switch holder, pending := d.progress.Holder(floor); {
	case d.progress.Backlog(d.extent.Ledgers.End) == 0:
		return CaughtUp, nil
	case d.progress.Backlog(d.extent.Stable()) == 0:
		found.Txn = d.extent.Open.Txn
		return OpenTransaction, nil
	case pending:
		found.Txn = holder
		return PendingAck, nil
	case d.progress.Docket().Verdict != nil:
		return Burying, nil
	case len(d.consumers) == 0:
		return NoConsumer, nil
	case d.throttled:
		found.Limit = d.MaxUnackedPerSubscription
		return UnackedLimit, nil
	}
	if p, holder := d.firstDraining(); holder != nil {
		found.Stuck = d.extent.Ledgers.ID(p)
		return DrainingKey, holder
	}
	if p, ok := d.firstUnacked(&d.keys.unowned); ok {
		found.Stuck = d.extent.Ledgers.ID(p)
		return UnownedKey, nil
	}
	switch c := d.awaited(); {
	case c != nil && c.blocked():
		found.Limit = c.maxUnacked
		return UnackedLimit, c
	case c != nil && c.permits <= 0:
		return NoPermits, c
	case c != nil && !c.trial.until.IsZero():
		return Suspect, c
	case c != nil:
		return SlowSocket, c
	case len(d.Throttle) > 0 && d.resumeAt.After(now):
		return RateLimit, nil
	case d.holderOf(floor) != nil:
		return AwaitingAck, d.holderOf(floor)
	case d.delays.held.Contains(uint64(floor)):
		return Delay, nil
	}
	return Moving, nil
}

// awaited returns a consumer that is not ready, and that entries wait for.
func (d *core) awaited() *consumer {
	var (
		awaited *consumer
		lowest  entry.Position
	)
	for _, c := range d.consumers {
		if p, ok := c.waiting.first(); ok && !c.ready() && (awaited == nil || p < lowest) {
			awaited, lowest = c, p
		}
	}
	if _, unsorted := d.unsorted.first(); awaited != nil || !unsorted || slices.ContainsFunc(d.consumers, (*consumer).ready) {
		return awaited
	}
	if holder := d.holderOf(d.progress.Floor()); holder != nil {
		return holder
	}
	return d.fed()
}

// fed returns the first consumer that is not on standby. There must be consumers.
func (d *core) fed() *consumer {
	return d.consumers[slices.IndexFunc(d.consumers, func(c *consumer) bool { return !c.standby })]
}

// holderOf returns the consumer that has been sent an unacked entry, if one has.
func (d *core) holderOf(p entry.Position) *consumer {
	switch {
	case len(d.consumers) == 0:
		return nil
	case d.mode.Type.Concurrent():
		return d.pending.entries[p].to
	case p < d.sentEnd:
		return d.fed()
	}
	return nil
}

func (d *core) firstDraining() (first entry.Position, holder *consumer) {
	for s, blocked := range d.keys.blocked {
		if p, ok := d.firstUnacked(blocked); ok && (holder == nil || p < first) {
			first, holder = p, d.keys.holders[s].consumer
		}
	}
	return first, holder
}

func (d *core) firstUnacked(set *roaring64.Bitmap) (entry.Position, bool) {
	for it := set.Iterator(); it.HasNext(); {
		if p := entry.Position(it.Next()); !d.progress.Acked(p) {
			return p, true
		}
	}
	return 0, false
}

func (c *consumer) describe(now time.Time) *ConsumerStats {
	if c == nil {
		return nil
	}
	return new(c.stats(now))
}
