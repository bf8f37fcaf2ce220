package topics

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/millis"
	"github.com/geminga-mq/geminga/internal/policy"
	"github.com/geminga-mq/geminga/persistence"
)

// A fakeShelf holds every entry from position 0.
type fakeShelf []entry.Entry

func (s fakeShelf) Scan(_ context.Context, from, end entry.Position, visit func([]entry.Entry) bool) error {
	for p := from; p < end && visit(s[p:p+1]); {
		p++
	}
	return nil
}

func (s fakeShelf) Delays(from persistence.Delay, _ int64, _ int) (_ []persistence.Delay, next int64, _ error) {
	for _, e := range s {
		if e.DeliverAt >= from.Due {
			next = millis.Earlier(next, e.DeliverAt)
		}
	}
	return nil, next, nil
}

// drawSurvey returns a survey of entries whose producers' clocks are right.
func drawSurvey(t *rapid.T) (s survey, stored fakeShelf) {
	s.now = epoch.UnixMilli()
	for i := range rapid.IntRange(1, 5).Draw(t, "ledgers") {
		l := ledger{opened: s.now}
		s.index.Starts = append(s.index.Starts, entry.Start{Ledger: int64(i + 1), First: s.index.End})
		for range rapid.IntRange(1, 6).Draw(t, "entries") {
			e := entry.Entry{Position: s.index.End, Data: make([]byte, rapid.SampledFrom([]int{1, 2, 50}).Draw(t, "size"))}
			e.PublishTime, l.lastAppend, l.size = s.now, s.now, l.size+int64(len(e.Data))
			stored, s.index.End, s.now = append(stored, e), s.index.End+1, s.now+rapid.Int64Range(0, 3).Draw(t, "pause")*1000
		}
		s.ledgers = append(s.ledgers, l)
	}
	s.end = entry.Position(rapid.IntRange(1, len(stored)).Draw(t, "durable"))
	s.floor = entry.Position(rapid.IntRange(0, int(s.end)-1).Draw(t, "floor"))
	return s, stored
}

func TestASurveyAgreesWithReadingEverything(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, stored := drawSurvey(t)
		overflows := rapid.SampledFrom([]policy.Overflow{policy.FailProducers, policy.EvictBacklog})
		s.ttl = time.Duration(rapid.IntRange(1, 30).Draw(t, "ttl")) * time.Second
		s.size = policy.Quota{Size: rapid.Int64Range(1, 300).Draw(t, "size"), Overflow: overflows.Draw(t, "overflow")}
		s.age = policy.Quota{Age: policy.Seconds(rapid.IntRange(1, 60).Draw(t, "age")), Overflow: policy.HoldProducers}
		bytesFrom := func(p entry.Position) (n int64) {
			for _, e := range stored[p:s.end] {
				n += int64(len(e.Data))
			}
			return n
		}
		var want findings
		for want.aged = s.floor; want.aged < s.end && stored[want.aged].PublishTime+s.ttl.Milliseconds() <= s.now; {
			want.aged++
		}
		if want.aged < s.end {
			want.due = stored[want.aged].PublishTime + s.ttl.Milliseconds()
		}
		large := bytesFrom(s.floor) > s.size.Size
		for large && s.size.Overflow == policy.EvictBacklog && (want.evict < s.floor || bytesFrom(want.evict) > s.size.Size-s.size.Size/10) {
			want.evict++
		}
		tooOld := stored[s.floor].PublishTime + int64(s.age.Age)*1000
		if tooOld > s.now {
			want.due = millis.Earlier(want.due, tooOld)
		}

		got, err := s.run(context.Background(), stored)
		require.NoError(t, err)
		require.Equal(t, large && s.size.Overflow == policy.FailProducers || tooOld <= s.now, got.over != nil)
		got.over = nil
		require.Equal(t, want, got)
	})
}
