package persistence

import (
	"context"

	"github.com/geminga-mq/geminga/internal/entry"
)

// Scan visits runs of the stored entries from from up to end, until visit has had
// enough. Unlike Read it leaves the cache to consumers. It waits for the disk.
func (r *Reader) Scan(ctx context.Context, from, end entry.Position, visit func(run []entry.Entry) (more bool)) error {
	return r.runs(ctx, from, end, func(run, _ []entry.Entry, _ int) bool { return visit(run) })
}
