package topics

import (
	"cmp"
	"context"
	"time"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/millis"
	"github.com/geminga-mq/geminga/internal/policy"
	"github.com/geminga-mq/geminga/persistence"
)

// A survey measures the backlog, from floor up to end, and is answered with
// core.surveyed. Ledgers' totals answer for all but the one that a limit falls
// in, which is read: an estimate could discard messages that are within the limit.
// Its times are Unix milliseconds.
type survey struct {
	backlogLimits
	now        int64
	index      entry.Ledgers
	ledgers    []ledger
	floor, end entry.Position
	aged       entry.Position // that of the last findings, if any
}

func (survey) isEffect() {}

// findings are what a survey has found.
type findings struct {
	// Entries before evict are to go, and so are those before aged unless their
	// delay makes them younger.
	evict, aged entry.Position
	over        *fault.Error // why producers are to be kept out
	due         int64        // when time alone changes the findings; 0 if never
}

// A shelf is a persistence.Reader.
type shelf interface {
	Scan(ctx context.Context, from, end entry.Position, visit func([]entry.Entry) bool) error
	Delays(from persistence.Delay, upTo int64, limit int) ([]persistence.Delay, int64, error)
}

// life is how long an entry may wait for its ack; 0 if for ever.
func (s survey) life() int64 {
	life := s.ttl.Milliseconds()
	if s.age.Age > 0 && s.age.Overflow == policy.EvictBacklog {
		return millis.Earlier(life, s.age.Age.Duration().Milliseconds())
	}
	return life
}

// cutoff is the time before which entries have expired.
func (s survey) cutoff() int64 { return max(s.now-s.life()+1, 1) }

func (s survey) run(ctx context.Context, from shelf) (found findings, err error) {
	if s.floor >= s.end {
		return found, nil
	}
	if s.life() > 0 {
		err = s.expire(ctx, from, &found)
	}
	if s.size.Size > 0 && err == nil {
		err = s.checkSize(ctx, from, &found)
	}
	if s.age.Age > 0 && s.age.Overflow != policy.EvictBacklog && err == nil {
		err = s.checkAge(ctx, from, &found)
	}
	return found, err
}

// published is when an entry's producer says it was, within the times of its
// ledger: a wrong clock must not expire it at once, nor keep the rest for ever.
func (l ledger) published(e *entry.Entry) int64 {
	return max(min(e.PublishTime, l.lastAppend), l.opened)
}

// entries visits those of the i-th ledger from start on that are in the backlog.
func (s survey) entries(ctx context.Context, from shelf, i int, start entry.Position, visit func(*entry.Entry) (more bool)) error {
	return from.Scan(ctx, max(start, s.floor, s.index.Starts[i].First), min(s.index.EndOf(i), s.end), func(run []entry.Entry) bool {
		for j := range run {
			if !visit(&run[j]) {
				return false
			}
		}
		return true
	})
}

func (s survey) expire(ctx context.Context, from shelf, found *findings) error {
	cutoff, next := s.cutoff(), int64(0)
	found.aged = s.end
	for i := 0; i < len(s.ledgers) && next == 0; i++ {
		if l := s.ledgers[i]; l.lastAppend >= cutoff {
			err := s.entries(ctx, from, i, s.aged, func(e *entry.Entry) bool {
				if at := l.published(e); at >= cutoff {
					found.aged, next = e.Position, at
				}
				return next == 0
			})
			if err != nil {
				return err
			}
		}
	}
	_, delayed, err := from.Delays(persistence.Delay{Due: cutoff}, 0, 0)
	if next = millis.Earlier(next, delayed); next != 0 {
		found.due = next + min(s.life(), maxMillis-next)
	}
	return err
}

// maxMillis is as far as a time can be put off, since producers choose due times.
var maxMillis = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli()

func (s survey) checkSize(ctx context.Context, from shelf, found *findings) error {
	start, err := s.lastBytes(ctx, from, s.size.Size)
	switch {
	case err != nil || start == s.floor:
	case s.size.Overflow == policy.EvictBacklog:
		// Some room, as in Pulsar, so that the next message does not evict again.
		found.evict, err = s.lastBytes(ctx, from, s.size.Size-s.size.Size/10)
	default:
		found.over = overflow(s.size, "its backlog is over the quota of %d bytes", s.size.Size)
	}
	return err
}

// lastBytes returns where the longest end of the backlog begins that has at most
// limit bytes.
func (s survey) lastBytes(ctx context.Context, from shelf, limit int64) (entry.Position, error) {
	for i := len(s.ledgers) - 1; i >= 0 && s.index.EndOf(i) > s.floor; i-- {
		if s.ledgers[i].size <= limit && s.index.EndOf(i) <= s.end {
			limit -= s.ledgers[i].size
			continue
		}
		var (
			sizes []int32
			end   entry.Position
		)
		err := s.entries(ctx, from, i, 0, func(e *entry.Entry) bool {
			sizes, end = append(sizes, int32(len(e.Data))), e.Position+1
			return true
		})
		if err != nil {
			return s.floor, err
		}
		for j := len(sizes) - 1; j >= 0; j, end = j-1, end-1 {
			if limit -= int64(sizes[j]); limit < 0 {
				return end, nil
			}
		}
	}
	return s.floor, nil
}

// checkAge goes by the first entry of the backlog.
func (s survey) checkAge(ctx context.Context, from shelf, found *findings) error {
	i := 0
	for s.index.EndOf(i) <= s.floor {
		i++
	}
	return s.entries(ctx, from, i, 0, func(e *entry.Entry) bool {
		since := min(max(s.ledgers[i].published(e), e.DeliverAt), maxMillis)
		if until := since + s.age.Age.Duration().Milliseconds(); until > s.now {
			found.due = millis.Earlier(found.due, until)
		} else {
			found.over = cmp.Or(found.over, overflow(s.age, "its backlog is older than the quota of %d seconds", int64(s.age.Age)))
		}
		return false
	})
}

func overflow(q policy.Quota, format string, limit int64) *fault.Error {
	kind := fault.OverQuota
	if q.Overflow == policy.HoldProducers {
		kind = fault.HeldByQuota
	}
	return fault.New(kind, format+"; consume or clear it, or raise the backlog quota", limit)
}
