package compaction

import (
	"cmp"
	"context"
	"fmt"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/internal/wire"
	"github.com/geminga-mq/geminga/persistence"
)

const (
	// StepBytes is a task's usual Budget.
	StepBytes = 512 << 10
	// maxChunks is the most chunks of a message that a later one replaces. The
	// chunks of a longer one are kept for good.
	maxChunks = 4096
)

// Progress describes a view.
type Progress struct {
	// Horizon is the first entry that the view does not stand for. Its first Offset
	// messages have replaced older ones already.
	Horizon entry.Position
	Offset  int32
	// Entries and Size count what the view holds.
	Entries, Size int64
	// End is after the view's last entry, or 0. If that entry is a batch,
	// LastBatchSize counts its slots up to the last that is kept.
	End           entry.Position
	LastBatchSize int32
}

// A Task asks for the next step towards a horizon at Target.
type Task struct {
	Serial   uint64
	Progress Progress
	Target   entry.Position
	// Skip reports whether no consumer may see an entry. Any goroutine may call it.
	Skip func(entry.Position) bool
	// Past are the trimmed ledgers whose ids the view may need.
	Past entry.Ledgers
	// Budget bounds, in bytes, the entries that the step reads, and likewise the
	// other rows that it writes. It takes one entry, however large.
	Budget int
}

// A Step is one atomic change of a view.
type Step struct {
	Serial   uint64
	Rows     []persistence.Row
	Progress Progress
	// Passed is the size of the entries that the horizon has passed.
	Passed int64
	// Done ends the run. Emptied are then the ids among Past that are not needed.
	Done    bool
	Emptied []int64
	Failure string
}

// Run returns the next step. Earlier steps must have been stored. A run first
// moves the horizon, and then thins the batches that have lost messages, so that
// it rewrites each only once.
func (t Task) Run(ctx context.Context, source Source) (step Step, err error) {
	d := newDraft(source, t.Progress)
	if step.Serial = t.Serial; t.Progress.Horizon < t.Target {
		step.Passed, err = t.advance(ctx, d)
	} else if step.Done, err = t.thin(ctx, d); step.Done && err == nil {
		step.Emptied, err = t.emptied(ctx, source)
	}
	if err != nil {
		return Step{}, err
	}
	step.Rows, step.Progress = d.rows(), d.Progress
	return step, nil
}

func (t Task) advance(ctx context.Context, d *draft) (passed int64, err error) {
	err = d.source.Scan(ctx, d.Horizon, t.Target, func(run []entry.Entry) bool {
		for i := range run {
			e := &run[i]
			full := passed > 0 && (passed+int64(len(e.Data)) > int64(t.Budget) || d.weight >= t.Budget)
			if full || e.Position != d.Horizon || !t.Skip(e.Position) && !d.merge(e, t.Budget) {
				return false
			}
			d.Horizon, d.Offset, passed = e.Position+1, 0, passed+int64(len(e.Data))
		}
		return true
	})
	if err == nil && d.Horizon == t.Progress.Horizon && d.Offset == t.Progress.Offset {
		err = fmt.Errorf("entry %d is missing from the journal", d.Horizon)
	}
	if err = cmp.Or(d.err, err); err != nil {
		return 0, err
	}
	return passed, d.findLast(ctx)
}

// merge adds the entry at the horizon, and reports whether the budget has
// sufficed for all its messages.
func (d *draft) merge(e *entry.Entry, budget int) bool {
	if d.Offset == 0 {
		d.add(e)
	}
	updates := wire.Updates(e.Data)
	for int(d.Offset) < len(updates) && d.err == nil {
		if update := updates[d.Offset]; len(update.Key) > 0 {
			d.update(e, update)
		}
		if d.Offset++; d.weight >= budget && int(d.Offset) < len(updates) {
			return false
		}
	}
	return d.err == nil
}

func (d *draft) update(e *entry.Entry, u wire.Update) {
	message := &records.KeptMessage{Positions: []uint64{uint64(e.Position)}, Index: d.Offset}
	if e.Chunk.Count > 0 && !e.Batch {
		if message = d.gather(e); message == nil {
			return
		}
	}
	key := indexKey(u.Key)
	d.drop(d.message(key))
	if u.Deletes {
		d.drop(message)
		message = nil
	}
	d.setMessage(key, message)
}

// gather returns a message once its last chunk has come. Until then the key's
// older message must stay, since this one may never be finished.
func (d *draft) gather(chunk *entry.Entry) *records.KeptMessage {
	key := numberedKey(kindChunks, chunk.Chunk.Message)
	message := d.message(key)
	begun := len(message.Positions) > 0 || chunk.Chunk.Index == 0
	if message.Positions = append(message.Positions, uint64(chunk.Position)); !begun || len(message.Positions) > maxChunks {
		d.setMessage(key, nil)
		return nil
	}
	if chunk.Chunk.More() {
		d.setMessage(key, message)
		return nil
	}
	d.setMessage(key, nil)
	return message
}

// thin reports whether no batch is left to thin.
func (t Task) thin(ctx context.Context, d *draft) (done bool, err error) {
	var (
		marked []entry.Position
		read   int64
	)
	err = d.source.Rows(ctx, thinKey(0), thinKey(d.Horizon), func(row persistence.Row) bool {
		marked = append(marked, positionIn(row.Key))
		return len(marked)*rowOverhead < t.Budget
	})
	for _, p := range marked {
		head := d.head(p)
		if d.err != nil || read > 0 && read+head.Size > int64(t.Budget) {
			break
		}
		read += head.Size
		d.rewrite(p, wire.Thin(d.row(viewKey(p, partData)), head.Kept))
	}
	return len(marked) == 0, cmp.Or(err, d.err)
}

func (t Task) emptied(ctx context.Context, source Source) (ids []int64, err error) {
	for i, ledger := range t.Past.Starts {
		empty := true
		err := source.Rows(ctx, viewKey(ledger.First, partHead), viewKey(t.Past.EndOf(i), partHead), func(persistence.Row) bool {
			empty = false
			return false
		})
		if err != nil {
			return nil, err
		}
		if empty {
			ids = append(ids, ledger.Ledger)
		}
	}
	return ids, nil
}
