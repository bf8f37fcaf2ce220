package dispatchers

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/compaction"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/persistence"
)

func (a *dispatcher) read(from entry.Position) {
	if a.reading {
		return
	}
	if from != a.readEnd {
		a.readBytes = 0
	}
	a.reading, a.readBytes = true, min(max(2*a.readBytes, minReadBytes), maxReadBytes)
	end, size := a.core.extent.Ledgers.End, a.readBytes
	kit.Go(a.host, func(ctx context.Context) ([]entry.Entry, error) {
		return a.cfg.Reader.Read(ctx, from, end, size)
	}, func(entries []entry.Entry, err error) {
		if a.awaitsArchive(err, a.readAgain) {
			a.unreadable = true
			return
		}
		a.unreadable = false
		// An entry can be acked and trimmed while it is read, but not otherwise go.
		if err == nil && (len(entries) == 0 || entries[0].Position != from) && !a.core.progress.Acked(from) {
			err = fmt.Errorf("entry %d is unacked, and missing from the journal", from)
		}
		if err != nil {
			panic(err)
		}
		a.reading, a.readEnd = false, from+entry.Position(len(entries))
		// A busy cache may have dropped them again already.
		a.core.offer(entries, time.Now())
		a.dispatch()
	})
}

func (a *dispatcher) readView(from entry.Position) {
	if a.reading {
		return
	}
	a.reading = true
	v := a.core.view
	kit.Go(a.host, func(ctx context.Context) (compaction.Page, error) {
		return compaction.Read(ctx, a.cfg.Reader, from, v.End, maxReadBytes/4)
	}, func(page compaction.Page, err error) {
		if err != nil {
			panic(err)
		}
		a.reading, v.page = false, page
		a.dispatch()
	})
}

// archivePause is the wait before a read that the archive has failed is made again.
const archivePause = time.Second

// awaitsArchive reports whether err is the archive's, and if so has retry run later.
// The consumers stay, and skip nothing. The archive has reported the cause.
func (a *dispatcher) awaitsArchive(err error, retry func()) bool {
	if !errors.Is(err, persistence.ErrArchive) {
		return false
	}
	a.host.After(archivePause, retry)
	return true
}

func (a *dispatcher) readAgain() {
	a.reading = false
	a.dispatch()
	a.unreadable = a.reading
}

// blameArchive adds what the core cannot know.
func (a *dispatcher) blameArchive(found Diagnosis) Diagnosis {
	if a.unreadable && (found.Cause == Moving || found.Cause == AwaitingAck) {
		found.Cause, found.Culprit = Archive, nil
	}
	return found
}
