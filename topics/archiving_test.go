package topics

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/policy"
	"github.com/geminga-mq/geminga/internal/session"
	"github.com/geminga-mq/geminga/persistence"
)

// An archiving topic is checked against what its writes leave on a disk.
type archiving struct {
	*rig
	uploads          []upload
	rows             []persistence.Segment
	evicted, horizon entry.Position
	sessions         session.ID
}

func newArchiving(t require.TestingT, rule policy.OffloadRule) *archiving {
	a, settings := &archiving{}, testSettings()
	settings.LedgerEntries, settings.IdleTimeout = 3, 1000*time.Hour
	settings.Archive = ArchiveSettings{Place: policy.ArchivePlace{Kind: "dir"}, Rule: rule}
	a.rig = newRig(t, settings, names.Persistent, func(observed any) {
		switch e := observed.(type) {
		case upload:
			require.LessOrEqual(t, int(e.end), len(a.disk.entries), "an upload of what is not durable")
			a.uploads = append(a.uploads, e)
		case commit:
			a.stored(e.stored.Archive)
		}
	})
	a.restart()
	return a
}

func (a *archiving) stored(w *persistence.ArchiveWrite) {
	if w != nil {
		for _, s := range w.Stored {
			require.GreaterOrEqual(a.t, s.First, a.horizon, "its object may have been deleted as an orphan")
		}
		a.rows = append(a.rows, w.Stored...)
		for len(a.rows) > 0 && a.rows[0].Last < w.DropBefore {
			a.rows = a.rows[1:]
		}
		require.GreaterOrEqual(a.t, w.Horizon, a.horizon)
		a.evicted, a.horizon = max(a.evicted, w.EvictBefore), w.Horizon
	}
	next := a.disk.first
	for _, s := range a.rows {
		require.Equal(a.t, next, s.First, "the segments have a gap, or outlive their ledger")
		next = s.Last + 1
	}
	require.LessOrEqual(a.t, a.evicted, next, "an entry is nowhere")
	require.Equal(a.t, next, a.horizon)
}

// restart leaves a topic that keeps all, and has a producer.
func (a *archiving) restart() {
	a.start()
	a.core.govern(policy.Retention.With(policy.Set{}, policy.Kept{Time: -1, MiB: -1}), a.now)
	a.uploads, a.sessions = nil, a.sessions+1
	a.tell(Attach{Session: a.producer(), Access: Shared})
}

func (a *archiving) producer() session.Session {
	return session.Session{Conn: kit.PID{ID: "conn"}, ID: a.sessions}
}

func (a *archiving) tell(msg any) {
	a.core.handle(msg, kit.PID{ID: "asker"}, a.now)
	a.flush()
}

func (a *archiving) publish(count int) {
	for range count {
		a.tell(Publish{Session: a.producer(), Sends: []Send{{Header: entry.Header{Messages: 1}, Data: make([]byte, 10)}}})
	}
}

// answer ends the upload that is under way, with a segment of at most two entries.
func (a *archiving) answer(err error) {
	u := a.uploads[0]
	a.uploads = a.uploads[1:]
	a.tell(uploaded{u.from, persistence.Segment{First: u.from, Last: min(u.from+2, u.end) - 1}, err})
}

func (a *archiving) after(d time.Duration) {
	for a.now = a.now.Add(d); ; a.answer(nil) {
		for a.step(true, true) {
		}
		if len(a.uploads) == 0 {
			return
		}
	}
}

func TestNoEntryIsEverNowhere(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a := newArchiving(t, policy.OffloadRule{Age: time.Minute, Size: 50, Lag: rapid.SampledFrom([]time.Duration{0, time.Minute}).Draw(t, "lag")})
		t.Repeat(map[string]func(*rapid.T){
			"publish": func(t *rapid.T) { a.publish(rapid.IntRange(1, 7).Draw(t, "count")) },
			"land":    func(*rapid.T) { a.step(true, true) },
			"wait":    func(*rapid.T) { a.now = a.now.Add(40 * time.Second) },
			"trim":    func(*rapid.T) { a.tell(Shed{}) },
			"offload": func(*rapid.T) { a.tell(Offload{Before: entry.Latest}) },
			"answer": func(t *rapid.T) {
				if len(a.uploads) > 0 {
					a.answer(rapid.SampledFrom([]error{nil, nil, errors.New("down")}).Draw(t, "outcome"))
				}
			},
			"crash": func(t *rapid.T) {
				a.crash(rapid.IntRange(0, len(a.commits)).Draw(t, "kept"))
				a.restart()
			},
			"": func(t *rapid.T) { require.LessOrEqual(t, len(a.uploads), 1) },
		})
		for range 3 {
			a.after(2 * time.Hour)
		}
		require.EqualValues(t, len(a.disk.entries), max(a.evicted, a.disk.first), "something has stayed on the disk")
		restored, err := replay(persistence.History{Snapshot: a.core.snapshot()})
		require.NoError(t, err)
		require.Equal(t, a.replayed().snapshot(), restored.snapshot())
	})
}

func TestLedgersMoveByAgeOrSizeAndGoAfterTheLag(t *testing.T) {
	a := newArchiving(t, policy.OffloadRule{Age: 10 * time.Minute, Size: 70, Lag: time.Minute})
	reaches := func(d time.Duration, archived, evicted entry.Position) {
		t.Helper()
		a.after(d)
		require.Equal(t, []entry.Position{archived, evicted}, []entry.Position{a.horizon, a.evicted})
	}
	a.publish(7)
	reaches(0, 0, 0)
	a.publish(1)
	reaches(0, 3, 0)
	reaches(time.Minute-time.Millisecond, 3, 0)
	reaches(time.Millisecond, 3, 3)
	reaches(9*time.Minute-time.Millisecond, 3, 3)
	reaches(time.Millisecond, 6, 3)
}

func TestAFailedUploadIsReportedAndTriedAgainLater(t *testing.T) {
	a := newArchiving(t, policy.OffloadRule{Size: -1})
	a.publish(3)
	for a.step(true, true) {
	}
	a.answer(errors.New("down"))
	a.after(a.settings.SweepInterval - time.Millisecond)
	require.Equal(t, "down", a.core.archiveStats().Failure)
	a.after(time.Millisecond)
	require.Empty(t, a.core.archiveStats().Failure)
	require.EqualValues(t, 3, a.evicted)
}
