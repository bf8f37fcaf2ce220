package importer

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/names"
)

// A partition is one log to copy: a topic's partition, or a topic that has none.
type partition struct {
	*importer
	name          names.Topic
	identity      identity
	theirs        log
	subscriptions []subscription
	sent          *tally // the topic's
	// admitted says that the source has let a reader in.
	admitted bool
	// unfinished says that the source has withheld entries, which a terminated target could not take.
	unfinished bool
}

func (p *partition) count(entries, bytes int64) {
	p.sent.add(entries, bytes)
	p.report.sent.add(entries, bytes)
}

type subscription struct {
	name       string
	properties map[string]string
	acked      cursor
}

// survey notes where the source ends and what it has acked, and checks that it can be copied.
func (p *partition) survey(ctx context.Context) (err error) {
	var stats struct {
		TopicCreationTimeStamp int64
		Subscriptions          map[string]struct {
			IsDurable              *bool
			IsReplicated           bool
			SubscriptionProperties map[string]string
		}
	}
	if err := getIfAny(ctx, p.source, topicPath(p.name)+"/stats", &stats); err != nil {
		return err
	}
	p.identity = p.site
	p.identity.Created = stats.TopicCreationTimeStamp
	if p.theirs, err = readLog(ctx, p.source, p.name); err != nil {
		return err
	}
	listed := slices.Sorted(maps.Keys(stats.Subscriptions))
	durable := func(name string) bool {
		return stats.Subscriptions[name].IsDurable == nil || *stats.Subscriptions[name].IsDurable
	}
	// The name of a reader's cursor is not encoded.
	p.theirs.decodeCursors(slices.DeleteFunc(slices.Clone(listed), func(name string) bool { return !durable(name) }))
	whole, _ := p.name.Parent()
	for _, name := range listed {
		sub := stats.Subscriptions[name]
		if actor, feeds := names.Feeds(name); feeds {
			p.report.omit(whole.String(), "the subscription of keyed actor %s", actor)
			continue
		}
		if !durable(name) || name == "__compaction" || !p.report.accept(whole.String(), names.CheckSubscription(name)) {
			continue
		}
		if sub.IsReplicated {
			p.report.omit(whole.String(), "the replication of subscription %q", name)
		}
		acked, err := p.theirs.cursor(name)
		if err != nil {
			return err
		}
		p.subscriptions = append(p.subscriptions, subscription{name, sub.SubscriptionProperties, acked})
	}
	b, err := p.resume(ctx)
	if err != nil {
		return err
	}
	return p.recognise(ctx, b)
}

func (p *partition) fill(ctx context.Context, numbers versions) error {
	if err := p.recordIdentity(ctx); err != nil {
		return err
	}
	path := topicPath(p.name)
	for _, sub := range p.subscriptions {
		start := struct {
			Ledger     int64             `json:"ledgerId"`
			Entry      int64             `json:"entryId"`
			Properties map[string]string `json:"properties"`
		}{entry.Earliest.Ledger, entry.Earliest.Entry, sub.properties}
		if err := p.target.create(ctx, path+segments("subscription", sub.name), start); err != nil {
			return fmt.Errorf("create subscription %q: %w", sub.name, err)
		}
	}
	to, err := p.target.broker(ctx, p.name)
	if err != nil {
		return err
	}
	b, err := p.copyEntries(ctx, to, numbers)
	if err == nil {
		err = p.copyAcks(ctx, to, b)
	}
	if err == nil && p.theirs.compacted {
		err = p.target.write(ctx, http.MethodPut, path+"/compaction", nil)
	}
	if err == nil && p.theirs.terminated && !p.unfinished {
		err = p.target.write(ctx, http.MethodPost, path+"/terminate", nil)
	}
	return err
}
