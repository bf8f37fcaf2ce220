package dispatchers

import (
	"context"

	"github.com/geminga-mq/geminga/cursors"
	"github.com/geminga-mq/geminga/internal/entry"
)

// Weigh asks for the backlog's Weight, for which about MaxBytes may be read.
type Weigh struct{ MaxBytes int64 }

// A Weight describes the first entries of a backlog.
type Weight struct {
	Entries, Messages, Bytes int64
	First, Last              entry.ID // entry.Earliest if there are none
	// FirstPublished is in Unix milliseconds.
	FirstPublished int64
	// Unread counts the backlog's other entries, also those that only the compacted view stands for.
	Unread int64
}

// Scale estimates the whole backlog's share of something that the entries which
// were read have n of.
func (w Weight) Scale(n int64) int64 {
	if w.Entries == 0 {
		return w.Unread
	}
	return n + int64(float64(n)/float64(w.Entries)*float64(w.Unread))
}

// A scanner is persistence.Reader's Scan.
type scanner func(ctx context.Context, from, end entry.Position, visit func([]entry.Entry) bool) error

func weigh(ctx context.Context, scan scanner, p *cursors.Progress, ledgers entry.Ledgers, budget int64) (Weight, error) {
	w, next := Weight{First: entry.Earliest, Last: entry.Earliest}, max(p.Floor(), ledgers.First())
	for budget > 0 && next < ledgers.End {
		from := nthUnacked(p, p.Backlog(next), ledgers.End)
		next = ledgers.End // if a trim has left nothing to read
		err := scan(ctx, from, ledgers.End, func(run []entry.Entry) bool {
			for i := range run {
				if budget -= int64(len(run[i].Data)); !p.Acked(run[i].Position) {
					w.add(&run[i], p.Left(run[i].Position), ledgers)
				}
			}
			next = run[len(run)-1].Position + 1
			// It is cheaper to seek past a run of acked entries than to read it.
			return budget > 0 && !p.Acked(next)
		})
		if err != nil {
			return w, err
		}
	}
	w.Unread = p.Backlog(ledgers.End) - p.Backlog(next) + p.Backlog(ledgers.First())
	return w, nil
}

func (w *Weight) add(e *entry.Entry, left entry.AckSet, ledgers entry.Ledgers) {
	if w.Last = ledgers.ID(e.Position); w.Entries == 0 {
		w.First, w.FirstPublished = w.Last, e.PublishTime
	}
	w.Entries++
	w.Bytes += int64(len(e.Data))
	switch {
	case left != nil:
		w.Messages += min(int64(left.Count()), int64(e.Messages))
	case !e.Chunk.More():
		w.Messages += int64(e.Messages)
	}
}
