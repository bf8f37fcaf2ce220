package topics

import (
	"context"
	"errors"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/compaction"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/fault"
)

// answerWith answers with the result of work that waits for the disk.
func answerWith[T any](h *kit.Host, to kit.PID, work func(context.Context) (T, error)) {
	kit.Go(h, work, func(result T, err error) {
		if err != nil {
			h.Send(to, fault.From(err))
			return
		}
		h.Send(to, result)
	})
}

func (a *topic) read(ctx context.Context, p entry.Position) (entry.Entry, error) {
	entries, err := a.reader.Read(ctx, p, p+1, 1)
	switch {
	case err != nil:
		return entry.Entry{}, err
	case len(entries) == 0:
		return entry.Entry{}, errNoEntry
	}
	return entries[0], nil
}

func (a *topic) examine(e examine) {
	answerWith(a.host, e.replyTo, func(ctx context.Context) (Examined, error) {
		stored, err := a.read(ctx, e.position)
		return Examined{Data: stored.Data, Hidden: e.hidden}, err
	})
}

func (a *topic) sizeTail(e sizeTail) {
	answerWith(a.host, e.replyTo, func(ctx context.Context) (Tail, error) {
		last, err := a.read(ctx, e.position)
		if errors.Is(err, errNoEntry) { // It has been trimmed since.
			e.tail.ID, err = entry.Earliest, nil
		} else if last.Batch {
			e.tail.BatchSize = last.Messages
		}
		return e.tail, err
	})
}

func (a *topic) searchView(e searchView) {
	answerWith(a.host, e.replyTo, func(ctx context.Context) (entry.ID, error) {
		p, err := compaction.Search(ctx, a.reader, e.index.First(), e.publishTime)
		if err == nil && p == e.index.First() {
			p, err = a.reader.Search(ctx, e.from, e.end, e.publishTime)
		}
		return e.index.Whole().At(p), err
	})
}
