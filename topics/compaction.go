package topics

import (
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/compaction"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/policy"
	"github.com/geminga-mq/geminga/internal/records"
)

// compactionRetry is how long the threshold waits after a run that has failed.
const compactionRetry = time.Minute

// Compact starts a compaction of what the topic holds now. One that is running
// goes on that far.
type Compact struct{}

// Uncompact deletes the compacted view, which then holds no ledger back.
type Uncompact struct{}

// CompactionStats describe a topic's compacted view and its last run.
type CompactionStats struct {
	Running bool
	Failure string
	// Horizon is the last entry that the view stands for.
	Horizon       entry.ID
	Entries, Size int64
}

// compactorTasks numbers the tasks, since only the answer to the last one counts.
type compactorTasks struct {
	serial uint64
	busy   bool // the last has no answer yet
}

func (t *core) compact(sender kit.PID) *fault.Error {
	if !t.persistent() {
		return t.errNotPersistent("compact")
	}
	t.beginCompaction()
	t.answer(sender, kit.Done{})
	return nil
}

func (t *core) beginCompaction() {
	c := t.compacted
	if !c.exists {
		c = compacted{Progress: compaction.Progress{Horizon: t.index.First()}, behind: t.uncompacted()}
	}
	c.running, c.target, c.failure = true, t.view().Stable(), ""
	t.recordCompaction(c, nil)
	if !t.compactor.busy {
		t.assignCompactor()
	}
}

func (t *core) recordCompaction(c compacted, emptied []int64) {
	event := c.record()
	event.Emptied = emptied
	t.record(&records.TopicEvent{Event: &records.TopicEvent_Compacted{Compacted: event}})
}

// assignCompactor gives out the next task, once the rows that it will read are stored.
func (t *core) assignCompactor() {
	if !t.compacted.running || t.retirement != nil {
		return
	}
	t.compactor.serial++
	t.compactor.busy = true
	task := compaction.Task{
		Serial: t.compactor.serial, Progress: t.compacted.Progress, Target: t.compacted.target, Skip: t.view().IsAborted,
		Past: entry.Ledgers{Starts: t.index.Past, End: t.index.First()}, Budget: compaction.StepBytes,
	}
	t.then(func() {
		if t.compactor == (compactorTasks{task.Serial, true}) {
			t.do(assign{task})
		}
	})
}

// stepped stores a step's rows and its horizon in one write.
func (t *core) stepped(step compaction.Step) {
	if t.compactor != (compactorTasks{step.Serial, true}) || t.retirement != nil {
		return
	}
	t.compactor.busy = false
	c := t.compacted
	c.Progress, c.behind = step.Progress, c.behind-step.Passed
	if step.Failure != "" || step.Done && c.Horizon >= c.target {
		c.running, c.failure, c.ended = false, step.Failure, t.now.UnixMilli()
		t.do(dismissCompactor{})
	}
	t.recordCompaction(c, step.Emptied)
	t.next.rows = append(t.next.rows, step.Rows...)
	t.sweepSoon()
	t.assignCompactor()
}

func (t *core) uncompact(sender kit.PID) *fault.Error {
	if !t.compacted.exists {
		return fault.New(fault.SubscriptionNotFound, "%s has not been compacted", t.ref.Name)
	}
	for _, sub := range t.subscriptions.list {
		if sub.view != nil && len(sub.sessions) > 0 {
			return fault.New(fault.InUse, "subscription %q reads the compacted view of %s; close its consumers first", sub.name, t.ref.Name)
		}
	}
	t.compactor.busy = false
	t.do(dismissCompactor{})
	t.record(&records.TopicEvent{Event: &records.TopicEvent_Uncompacted{Uncompacted: true}})
	t.next.rows, t.next.uncompacted = nil, true
	t.sweepSoon()
	t.answer(sender, kit.Done{})
	return nil
}

// uncompacted returns the size of the stored entries that the view does not stand for.
func (t *core) uncompacted() (size int64) {
	if t.compacted.exists {
		return t.compacted.behind
	}
	for _, l := range t.ledgers {
		size += l.size
	}
	return size
}

// compactionDue returns when the threshold starts a run, in Unix milliseconds; 0 if never.
func (t *core) compactionDue() int64 {
	c, threshold := t.compacted, policy.CompactionThreshold.In(t.policies)
	switch {
	case c.running, threshold <= 0, !t.persistent(), t.uncompacted() < threshold, t.view().Stable() <= max(c.Horizon, t.index.First()):
		return 0
	case c.failure != "":
		return c.ended + compactionRetry.Milliseconds()
	}
	return max(c.ended+t.SweepInterval.Milliseconds(), 1)
}

func (t *core) compactIfDue() {
	if due := t.compactionDue(); due != 0 && due <= t.now.UnixMilli() {
		t.beginCompaction()
	}
}

// compactionHold returns the first position that compaction still needs.
func (t *core) compactionHold() entry.Position {
	switch {
	case t.compacted.exists:
		// Readers that join now start from what is durable.
		return min(t.compacted.Horizon, t.durable.compacted.Horizon)
	case policy.CompactionThreshold.In(t.policies) > 0 && t.persistent():
		return 0
	}
	return t.index.End
}

func (t *core) compactionStats() *CompactionStats {
	c := t.compacted
	if !c.exists {
		return nil
	}
	return &CompactionStats{
		Running: c.running, Failure: c.failure, Horizon: t.index.Before(c.Horizon), Entries: c.Entries, Size: c.Size,
	}
}
