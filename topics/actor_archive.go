package topics

import (
	"context"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/persistence"
)

// An Archive takes a topic's closed ledgers.
type Archive interface {
	// Upload durably stores a segment that begins at from, and may end before end.
	Upload(ctx context.Context, entries *persistence.Reader, from, end entry.Position) (persistence.Segment, error)
	// Tidy says that some of a topic's objects may be of no more use. It does not wait.
	Tidy(topic names.Key)
}

func (a *topic) upload(e upload) {
	kit.Go(a.host, func(ctx context.Context) (persistence.Segment, error) {
		return a.cfg.Archive.Upload(ctx, a.reader, e.from, e.end)
	}, func(segment persistence.Segment, err error) {
		a.core.handle(uploaded{e.from, segment, err}, kit.PID{}, time.Now())
		a.settle()
	})
}

func (a *topic) tidy() {
	if a.core.archives() {
		a.cfg.Archive.Tidy(a.cfg.Ref.Key)
	}
}
