package topics

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/compaction"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/policy"
	"github.com/geminga-mq/geminga/persistence"
)

// A compacting core has a threshold of 20 bytes, and ledgers of one entry.
type compacting struct{ *core }

func newCompacting(s *state) compacting {
	var ledger int64
	settings := Settings{LedgerEntries: 1, LedgerSize: 1 << 20, LedgerAge: time.Hour, SweepInterval: time.Second, IdleTimeout: time.Hour}
	ref := names.Ref{Name: names.Topic{Domain: names.Persistent, Namespace: names.Default, Local: "prices"}}
	c := compacting{newCore(settings, ref, kit.PID{}, s, func() int64 { ledger++; return ledger }, time.UnixMilli(1_000_000))}
	c.policies = policy.CompactionThreshold.With(policy.Set{}, 20)
	return c
}

func (c compacting) store(entries int) {
	for range entries {
		c.appendAll([]Forwarded{{Header: entry.Header{Messages: 1}, Data: make([]byte, 10)}})
	}
}

// after lets time pass and the next write land, and returns the tasks given out.
func (c compacting) after(d time.Duration) (tasks []compaction.Task) {
	c.tick(c.now.Add(d))
	if w, _ := c.seal(); w != nil {
		c.landed(w, c.now)
	}
	for _, e := range c.takeEffects() {
		if a, ok := e.(assign); ok {
			tasks = append(tasks, a.task)
		}
	}
	return tasks
}

func TestOnlyTheAnswerToTheLastTaskCounts(t *testing.T) {
	c := newCompacting(newState())
	c.store(1)
	require.Empty(t, c.after(time.Second))
	c.store(1)
	first := c.after(0)[0]
	c.assignCompactor()
	second := c.after(0)[0]

	c.stepped(compaction.Step{Serial: first.Serial, Progress: compaction.Progress{Horizon: 2}, Rows: make([]persistence.Row, 1)})
	require.Empty(t, c.next.rows)
	c.stepped(compaction.Step{Serial: second.Serial, Progress: compaction.Progress{Horizon: 1}, Passed: 10})
	require.Len(t, c.after(0), 1)
	require.Empty(t, c.after(2*time.Hour), "a run keeps its topic up")
	require.Nil(t, c.retirement)
	require.EqualValues(t, 1, c.index.First(), "only what the horizon has passed goes")
}

func TestAFailedRunIsReportedAndTriedAgainLater(t *testing.T) {
	c := newCompacting(newState())
	c.store(2)
	c.stepped(compaction.Step{Serial: c.after(0)[0].Serial, Done: true, Failure: "the disk is damaged"})
	require.Empty(t, c.after(compactionRetry-time.Millisecond))
	require.Equal(t, &CompactionStats{Failure: "the disk is damaged", Horizon: entry.ID{Ledger: 1, Entry: -1}}, c.stats().Compaction)
	require.EqualValues(t, 20, c.uncompacted())
	require.Len(t, c.after(time.Millisecond), 1)
	require.Empty(t, c.stats().Compaction.Failure)
}

func TestASnapshotHoldsARunAndTheLedgersOfItsView(t *testing.T) {
	c := newCompacting(newState())
	c.store(4)
	progress := compaction.Progress{Horizon: 3, Offset: 5, Entries: 2, Size: 20, End: 3, LastBatchSize: 7}
	c.stepped(compaction.Step{Serial: c.after(0)[0].Serial, Progress: progress, Passed: 30})
	next := c.after(0)[0]
	c.after(time.Second)
	c.stepped(compaction.Step{Serial: next.Serial, Progress: progress, Emptied: []int64{2}})

	restored, err := replay(persistence.History{Snapshot: c.snapshot()})
	require.NoError(t, err)
	require.Equal(t, c.compacted, restored.compacted)
	task := newCompacting(restored).after(0)[0]
	require.Equal(t, progress, task.Progress)
	require.Equal(t, entry.Ledgers{Starts: []entry.Start{{Ledger: 1, First: 0}, {Ledger: 3, First: 2}}, End: 3}, task.Past)
}
