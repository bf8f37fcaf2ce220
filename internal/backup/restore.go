package backup

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/coordinator"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/persistence"
	"github.com/geminga-mq/geminga/topics"
)

// The original has gone on giving out ids since the backup, which clients and
// other sites may remember. A restore leaves as many unused as it could have given
// out at these rates for each second since, and in clockSlack more. A later
// restore of the same backup so passes an earlier one's too.
const (
	ledgerRate      = 100 // of one bundle
	incarnationRate = 10_000
	transactionRate = 1_000_000 // of one coordinator

	clockSlack = time.Hour
)

// A PutObject stores a segment's object, which is only lent, durably.
type PutObject func(context.Context, persistence.Segment, []byte) error

// A Target is where a backup is restored to.
type Target struct {
	Directory persistence.Options
	// Archive gives the restored store, which lacks only its objects, an archive of its own.
	Archive func(context.Context, *persistence.Store) (PutObject, error)
	// NewName, if set, is the cluster's from now on. It parts it from all other clusters.
	NewName string
	Now     time.Time
}

// Restore makes a single node's data directory of the rest of the backup. After
// an error, the directory is as it was or one that only another restore takes.
func (r *Reader) Restore(ctx context.Context, into Target) (Summary, error) {
	dir, err := persistence.BeginRestore(into.Directory)
	if err != nil {
		return Summary{}, err
	}
	if err := r.fill(ctx, dir, into); err != nil {
		return Summary{}, errors.Join(err, dir.Abandon())
	}
	return r.summary(), nil
}

func (r *Reader) fill(ctx context.Context, dir *persistence.Restoration, into Target) error {
	seconds := uint64(max(into.Now.Sub(r.Taken), 0)/time.Second + clockSlack/time.Second)
	gap := catalog.Gap{Incarnations: seconds * incarnationRate, Ledgers: seconds * ledgerRate, Transactions: seconds * transactionRate}
	if err := r.pages(ctx, func(page persistence.Page) error { return dir.Add(page, gap.Ledgers) }); err != nil {
		return err
	}
	if err := r.amendTopics(ctx, dir, gap); err != nil {
		return err
	}
	if err := dir.Amend(catalog.Bundle, persistence.Stream{}, func(persistence.History) ([]byte, error) {
		return r.catalog.Restored(gap, into.NewName)
	}); err != nil {
		return err
	}
	put, err := into.Archive(ctx, dir.Store())
	if err != nil {
		return err
	}
	if err := r.objects(ctx, put); err != nil {
		return err
	}
	return dir.Finish()
}

func (r *Reader) amendTopics(ctx context.Context, dir *persistence.Restoration, gap catalog.Gap) error {
	for _, life := range r.catalog.Lives() {
		amend := topics.Restored
		if life.Name.Coordinates() {
			amend = func(h persistence.History) ([]byte, error) { return coordinator.Restored(h, gap.Transactions) }
		} else if life.Name.Domain != names.Persistent {
			continue
		}
		if err := errors.Join(ctx.Err(), dir.Amend(life.Bundle, persistence.Stream{Topic: life.Key}, amend)); err != nil {
			return fmt.Errorf("restore %s: %w", life.Name, err)
		}
	}
	return nil
}
