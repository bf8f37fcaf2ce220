package archive

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/persistence"
)

const (
	// maxUntidy is how many topics wait to be tidied. Past that, all are.
	maxUntidy = 1000
	// Objects are deleted in batches of at most maxBatch. A hold stops the next.
	maxBatch = 256
	// maxPause is where the wait after a failed round stops growing.
	maxPause = time.Minute
)

var errHeld = errors.New("a backup holds the archive")

// untidy is what may have objects that nothing needs.
type untidy struct {
	mu     sync.Mutex
	all    bool
	topics map[names.Key]struct{}
}

func (u *untidy) add(all bool, topics ...names.Key) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.topics == nil {
		u.topics = map[names.Key]struct{}{}
	}
	for _, topic := range topics {
		u.topics[topic] = struct{}{}
	}
	if u.all = u.all || all || len(u.topics) > maxUntidy; u.all {
		clear(u.topics)
	}
}

func (u *untidy) take() (all bool, topics []names.Key) {
	u.mu.Lock()
	defer u.mu.Unlock()
	all, topics = u.all, slices.Collect(maps.Keys(u.topics))
	u.all, u.topics = false, nil
	return all, topics
}

// Tidy says that a topic may have objects that nothing needs. It is only a hint:
// what a crash loses of these, an audit finds. It does not wait.
func (a *Archive) Tidy(topic names.Key) { a.untidy.add(false, topic) }

func (a *Archive) keepHouse() {
	var (
		ctx     = a.alive
		audited time.Time
		wait    time.Duration
		found   string // the claim that this node has last found
	)
	for {
		select {
		case <-ctx.Done():
			return
		case <-a.adopted:
		case <-time.After(wait):
		}
		if time.Since(audited) >= a.cfg.Settings.AuditInterval {
			audited = time.Now()
			a.untidy.add(true)
		}
		// Each node looks for each new claim, so one that reaches another store says so at once.
		var err error
		if _, c := a.catalog.View().Archive(); c.Name != found {
			if err = a.report(ctx, opClaim, a.checkClaim(ctx)); err == nil {
				found = c.Name
			}
		}
		err = errors.Join(err, a.uploadRestored(ctx), a.tidy(ctx))
		if wait = max(a.cfg.Interval, min(2*wait, maxPause)); err == nil {
			wait = a.cfg.Interval
		}
	}
}

func (a *Archive) tidy(ctx context.Context) (err error) {
	all, topics := a.untidy.take()
	site, claim := a.catalog.View().Archive()
	switch {
	case claim.Name == "", !all && len(topics) == 0:
		return nil
	case a.catalog.View().ArchiveHeld(time.Now()):
		err = errHeld
	case all:
		err = a.collect(ctx, site, site)
	}
	for len(topics) > 0 && err == nil {
		if err = a.collect(ctx, site, site+"/"+persistence.SegmentFolder(topics[0])); err == nil {
			topics = topics[1:]
		}
	}
	if err == nil {
		return a.report(ctx, opDelete, nil)
	}
	if a.untidy.add(all, topics...); errors.Is(err, errHeld) {
		return nil
	}
	return a.report(ctx, opDelete, fmt.Errorf("tidy the archive: %w", err))
}

func (a *Archive) checkClaim(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	_, err := a.claim(ctx)
	return err
}

// collect deletes the objects of a folder that this node knows to be of no more
// use. A topic's keepers know that, and any node does once the topic has ended.
func (a *Archive) collect(ctx context.Context, site, folder string) error {
	var batch []string
	err := a.store.list(ctx, folder, func(name string) (err error) {
		segment, ours := persistence.ParseSegmentName(strings.TrimPrefix(name, site+"/"))
		spent := ours && a.catalog.View().Ended(segment.Topic.Incarnation)
		if ours && !spent {
			spent, err = a.cfg.Journal.Spent(segment)
		}
		if spent {
			batch = append(batch, name)
		}
		if len(batch) == maxBatch {
			err, batch = a.delete(ctx, batch), nil
		}
		return err
	})
	if err != nil || len(batch) == 0 {
		return err
	}
	return a.delete(ctx, batch)
}

// delete asks for holds after the objects have been judged. A backup whose hold
// comes later still takes its snapshots of a state that does not need them.
func (a *Archive) delete(ctx context.Context, batch []string) error {
	// The journal shows a write before it is durable.
	if err := a.cfg.Journal.Flush(); err != nil {
		return err
	}
	if err := a.command(ctx, catalog.Sync{}); err != nil {
		return err
	}
	if a.catalog.View().ArchiveHeld(time.Now()) {
		return errHeld
	}
	if err := a.checkClaim(ctx); err != nil {
		return err
	}
	for _, name := range batch {
		soon, cancel := context.WithTimeout(ctx, callTime)
		err := a.store.remove(soon, name)
		if cancel(); err != nil {
			return err
		}
		a.metrics.done(opDelete, 0)
	}
	return nil
}
