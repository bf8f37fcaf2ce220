package importer

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/geminga-mq/geminga/internal/cli"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/importer/link"
	"github.com/geminga-mq/geminga/internal/schema"
	"github.com/geminga-mq/geminga/internal/sleep"
)

const (
	// pollTime is how long the source may be quiet before it is asked whether more will come.
	pollTime = 100 * time.Millisecond
	// heldPolls is how often it is asked before the entries that it withholds are given up.
	heldPolls = 20
)

// A transfer is one producer's work.
type transfer struct {
	*partition
	bookmark
	from     link.Broker
	producer *link.Producer
	numbers  versions
	// local says that the target does not replicate the topic. A replicator that it gets
	// later begins at the oldest entry, and must not send these to sites that have them.
	local bool
}

// copyEntries returns the bookmark of the last.
func (p *partition) copyEntries(ctx context.Context, to link.Broker, numbers versions) (bookmark, error) {
	b, ours, err := p.readBookmark(ctx)
	if err != nil || ours.terminated && (p.theirs.terminated || !after(p.theirs.last, b.origin)) {
		return b, err
	}
	var clusters []string
	whole, _ := p.name.Parent()
	if err := p.target.Get(ctx, topicPath(whole)+"/replication?applied=true", &clusters); err != nil {
		return b, err
	}
	t := transfer{partition: p, numbers: numbers, local: len(clusters) < 2}
	// A Pulsar that creates no topics by itself has no broker for a partition that was never used.
	if p.theirs.entries > 0 || p.theirs.compacted {
		if t.from, err = p.source.broker(ctx, p.name); err != nil {
			return b, err
		}
	}
	// Only once this is the sole producer is it settled what an import that was killed has stored.
	if t.producer, err = link.Produce(ctx, to, p.name.String()); err != nil {
		return b, err
	}
	defer t.producer.Close()
	if t.bookmark, err = p.resume(ctx); err != nil {
		return b, err
	}
	if p.theirs.compacted && (p.theirs.entries == 0 || t.origin.Ledger < p.theirs.firstLedger) {
		err = t.run(ctx, true)
	}
	if err == nil && p.theirs.entries > 0 && p.theirs.last != entry.Earliest {
		err = t.run(ctx, false)
	}
	if err != nil || !t.open {
		return t.bookmark, err
	}
	last, err := t.producer.Flush()
	if err != nil {
		return b, err
	}
	if t.open = false; last != entry.Earliest {
		t.copy = last
	}
	return t.bookmark, p.writeBookmark(ctx, t.bookmark)
}

// readSource says what to change at the source if its policies keep a reader out. Once they have
// let one in it waits instead, since that one may count against them for a while after it has left.
func (p *partition) readSource(ctx context.Context, at link.Broker, from entry.ID, compacted bool) (*link.Reader, error) {
	for polls := 0; ; polls++ {
		reader, err := link.Read(ctx, at, p.name.String(), from, compacted)
		limit, limited := errors.AsType[*link.Limit](err)
		switch {
		case !limited:
			p.admitted = p.admitted || err == nil
			return reader, err
		case !p.admitted || polls > int(readTime/pollTime):
			// The broker's own advice is for a client that can choose how it subscribes.
			cause, _, _ := strings.Cut(limit.Text, "; ")
			return nil, cli.WithStatus(cli.StatusOf(err), fmt.Errorf("the source lets no reader in: %.300q; at the source, this topic's subscription-types-enabled "+
				"must have Exclusive or Failover, and its max-subscriptions-per-topic, max-consumers and subscribe-rate room for one more", cause))
		}
		if !sleep.For(ctx, pollTime) {
			return nil, ctx.Err()
		}
	}
}

// run sends the source's stored entries, or else those older ones that only its compacted view has.
func (t *transfer) run(ctx context.Context, compacted bool) error {
	reader, err := t.readSource(ctx, t.from, t.origin, compacted)
	if err != nil {
		return err
	}
	defer reader.Close()
	end := t.theirs.last
	if compacted {
		end, _, err = reader.Ends()
	} else {
		err = t.checkStart(ctx)
	}
	if err != nil {
		return err
	}
	// The last entries may never come: a broker skips its markers and what was aborted.
	for seen, polls := entry.Earliest, 0; after(end, seen); {
		e, err := reader.Next(pollTime)
		if errors.Is(err, link.ErrQuiet) {
			last, passed, err := reader.Ends()
			readable := after(last, seen) && after(last, t.origin)
			// A reader's cursor may start in the stored ledgers, past all of a view that is still to come.
			switch polls++; {
			case err != nil || !after(end, passed) && (!compacted || !readable):
				return err
			case !readable && polls > heldPolls:
				return t.withheld(end)
			case polls > int(readTime/pollTime):
				return again("the source delivers nothing after %s, though it stores up to %s", seen, end)
			}
			continue
		}
		if err != nil || after(e.ID, end) || compacted && t.theirs.entries > 0 && e.ID.Ledger >= t.theirs.firstLedger {
			return err
		}
		if seen, polls = e.ID, 0; e.ID == t.origin && e.Metadata.GetPublishTime() != t.published {
			return errOtherSource
		}
		if after(e.ID, t.origin) && e.Metadata.Marker == nil {
			if err := t.send(ctx, e, compacted); err != nil {
				return fmt.Errorf("entry %s: %w", e.ID, err)
			}
		}
	}
	return nil
}

// checkStart follows the opening of a reader of the stored entries, which notices a trim
// from then on. It would skip those that have gone since the survey, though the view has them.
func (t *transfer) checkStart(ctx context.Context) error {
	now, err := readLog(ctx, t.source, t.name)
	if err == nil && now.compacted && (now.entries == 0 || now.firstLedger > max(t.theirs.firstLedger, t.origin.Ledger)) {
		return again("the source has just trimmed entries that its compacted view may have")
	}
	return err
}

func (t *transfer) withheld(end entry.ID) error {
	if after(end, t.origin) {
		t.unfinished = true
		t.report.omit(t.name.String(), "the entries up to %s, which the source withholds, as it does behind an open transaction; run the import again", end)
	}
	return nil
}

func (t *transfer) send(ctx context.Context, e link.Entry, compacted bool) error {
	if theirs, named := schema.NumberIn(e.Metadata.GetSchemaVersion()); named {
		if _, known := t.numbers[theirs]; !known {
			whole, _ := t.name.Parent()
			t.report.omit(whole.String(), "version %d of its schema, which the source has deleted; its messages are copied with no version", theirs)
		}
	}
	data, err := restamp(e, stamp{e.ID, t.origin}, t.numbers, compacted, t.local)
	if err != nil || data == nil {
		return err
	}
	if !t.open {
		t.open = true
		if err := t.writeBookmark(ctx, t.bookmark); err != nil {
			return err
		}
	}
	if err := t.producer.Send(data); err != nil {
		return err
	}
	t.origin, t.published = e.ID, e.Metadata.GetPublishTime()
	t.count(1, int64(len(data)))
	return nil
}
