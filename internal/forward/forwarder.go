package forward

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/geminga-mq/geminga/internal/broker"
	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/sleep"
	"github.com/geminga-mq/geminga/topics"
)

const (
	// A request holds up to this many entries and bytes, or one larger entry.
	maxEntries = 1024
	maxBytes   = 512 << 10

	firstPause = 20 * time.Millisecond
	maxPause   = time.Second
)

// A Message is an entry on its way.
type Message struct {
	// To is created if it is missing and the node allows that. A source that
	// spreads messages over partitions chooses one before it numbers the message:
	// if To has partitions, the first gets it.
	To names.Topic
	// Keep, if set, is a subscription that To gets before the message. To is then
	// created whatever the node's settings say, as dead letters need.
	Keep string
	topics.Forwarded
}

// A Blockage is why a forwarder gets no further.
type Blockage struct {
	Topic string    `json:"topic"`
	Cause string    `json:"cause"`
	Since time.Time `json:"since"`
}

// A Forwarder sends one source's messages. Any goroutine may ask it for Blocked.
type Forwarder struct {
	Broker *broker.Broker
	Source topics.Source
	// Refusal says why the node takes no sends at the moment, or returns nil.
	Refusal func() *fault.Error
	Log     *slog.Logger

	blocked atomic.Pointer[Blockage]
}

// Blocked returns nil unless the forwarder's last attempt has failed.
func (f *Forwarder) Blocked() *Blockage { return f.blocked.Load() }

// Send returns nil once every message is durable at its target, and otherwise only
// when ctx ends. Messages ascend, and the next call waits for this one.
func (f *Forwarder) Send(ctx context.Context, messages []Message) error {
	defer f.blocked.Store(nil)
	return f.repeat(ctx, func() (failed *failure) {
		messages, failed = f.attempt(ctx, messages)
		return failed
	})
}

// Try is one attempt of Send, for a source that has a queue for each target and
// retries by itself. Calls may overlap if they have no target in common.
func (f *Forwarder) Try(ctx context.Context, messages []Message) error {
	if _, failed := f.attempt(ctx, messages); failed != nil {
		return failed.cause
	}
	return nil
}

type failure struct {
	topic names.Topic
	cause error
}

// repeat runs attempt until it succeeds, or ctx ends.
func (f *Forwarder) repeat(ctx context.Context, attempt func() *failure) error {
	for pause := firstPause; ; pause = min(2*pause, maxPause) {
		failed := attempt()
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if failed == nil {
			return nil
		}
		// Most failures pass by themselves, so the log hears only of one that lasts.
		if f.block(failed.topic, failed.cause); pause < maxPause && 2*pause >= maxPause {
			f.Log.Warn("a forwarder is blocked, and keeps trying", "at", failed.topic.String(), "cause", failed.cause)
		}
		if !sleep.For(ctx, pause) {
			return ctx.Err()
		}
	}
}

func (f *Forwarder) block(at names.Topic, cause error) {
	now := &Blockage{Topic: at.String(), Cause: cause.Error(), Since: time.Now()}
	if before := f.blocked.Load(); before != nil {
		now.Since = before.Since
	}
	f.blocked.Store(now)
}

// attempt returns the messages that are not yet confirmed, and one reason.
func (f *Forwarder) attempt(ctx context.Context, messages []Message) ([]Message, *failure) {
	type address struct {
		to   names.Topic
		keep string
	}
	// Two addresses can be one topic, whose entries must stay in one order.
	targets, entries := map[address]names.Topic{}, map[names.Topic][]topics.Forwarded{}
	for rest := messages; len(rest) > 0; {
		at, run := address{rest[0].To, rest[0].Keep}, 1
		for run < len(rest) && rest[run].To == at.to && rest[run].Keep == at.keep {
			run++
		}
		target, known := targets[at]
		if !known {
			var err error
			if target, err = f.prepare(ctx, at.to, at.keep); err != nil {
				return messages, &failure{at.to, err}
			}
			targets[at] = target
		}
		list := slices.Grow(entries[target], run)
		for i := range run {
			list = append(list, rest[i].Forwarded)
		}
		entries[target], rest = list, rest[run:]
	}
	list := slices.Collect(maps.Keys(entries))
	errs := make([]error, len(list))
	if broker.Each(list, func(i int, target names.Topic) error {
		errs[i] = f.deliver(ctx, target, entries[target])
		return errs[i]
	}) == nil {
		return nil, nil
	}
	var failed *failure
	for i, err := range errs {
		if err == nil {
			delete(entries, list[i])
		} else {
			failed = cmp.Or(failed, &failure{list[i], err})
		}
	}
	return slices.DeleteFunc(slices.Clone(messages), func(m Message) bool { return entries[targets[address{m.To, m.Keep}]] == nil }), failed
}

// prepare returns the topic that takes messages for to.
func (f *Forwarder) prepare(ctx context.Context, to names.Topic, keep string) (names.Topic, error) {
	if to.Domain == names.Shards {
		return to, nil
	}
	partitions, err := Ensure(ctx, f.Broker, to, keep != "")
	if err != nil {
		return to, err
	}
	if partitions > 0 {
		to = to.Partition(0)
	}
	if keep != "" {
		spec := topics.NewSubscription{Name: keep, Durable: true, Start: entry.Earliest}
		if err := f.Broker.Tell(ctx, to, topics.CreateSubscription{Subscription: spec}); !errors.Is(err, fault.Exists) {
			return to, err
		}
	}
	return to, nil
}

// Ensure returns a topic's count of partitions. It creates a missing topic as a
// client would, or with always even if the node does not allow that.
func Ensure(ctx context.Context, b *broker.Broker, name names.Topic, always bool) (int, error) {
	if topic, err := b.Catalog.View().Topic(name); err == nil {
		return topic.Partitions, nil
	}
	if partitions, err := b.Partitions(ctx, name, true); err != nil || partitions > 0 {
		return partitions, err
	}
	if always {
		if err := b.Change(ctx, catalog.CreateTopic{Name: name}); !errors.Is(err, fault.Exists) {
			return 0, err
		}
		return b.Partitions(ctx, name, false)
	}
	_, err := b.Open(ctx, name, true)
	return 0, err
}

func (f *Forwarder) deliver(ctx context.Context, target names.Topic, entries []topics.Forwarded) error {
	for len(entries) > 0 {
		if err := f.Refusal(); err != nil {
			return err
		}
		n, size := 1, len(entries[0].Data)
		for ; n < min(len(entries), maxEntries) && size+len(entries[n].Data) <= maxBytes; n++ {
			size += len(entries[n].Data)
		}
		if err := f.Broker.Tell(ctx, target, topics.Forward{Source: f.Source, Entries: entries[:n]}); err != nil {
			return err
		}
		entries = entries[n:]
	}
	return nil
}
