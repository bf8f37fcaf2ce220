package shards

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/broker"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/forward"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/persistence"
	"github.com/geminga-mq/geminga/topics"
)

const (
	// maxSleep bounds an alarm, so that timers follow a clock that is set forward.
	maxSleep = time.Minute
	// A snapshot copies both boxes, whose messages will mostly be gone in a moment.
	// So it waits for this many times their size in events.
	eventsPerSnapshot = 4
)

// Config says which shard to run.
type Config struct {
	Ref     names.Ref
	Journal *persistence.Journal
	// Broker may be used once Whole is closed.
	Broker *broker.Broker
	Whole  <-chan struct{}
	// Refusal says why the node takes no sends at the moment, or returns nil.
	Refusal func() *fault.Error
}

// New returns a shard actor.
func New(cfg Config) kit.Actor { return &shard{cfg: cfg, feeds: map[uint64]*feed{}} }

type shard struct {
	cfg    Config
	host   *kit.Host
	core   *core // nil until recovered
	writer *persistence.Writer
	rows   *persistence.Reader
	settle func()
	alarm  *kit.Alarm
	// written counts the bytes of the events since the last snapshot.
	written int

	outbox *forward.Forwarder
	feeds  map[uint64]*feed // by the incarnation of the partition that each reads
}

func now() int64 { return time.Now().UnixMilli() }

func (a *shard) Start(h *kit.Host) {
	a.host, a.settle = h, h.Coalesce(a.flush)
	a.alarm = h.NewAlarm(a.settle)
	key := a.cfg.Ref.Key
	a.rows, a.writer = a.cfg.Journal.Reader(key), a.cfg.Journal.Open(persistence.Stream{Topic: key})
	a.outbox = a.newForwarder(topics.Source{Incarnation: key.Incarnation})
	kit.Recover(h, a.recover, func(stored *state) {
		id := identity{incarnation: key.Incarnation, firstTurn: rand.Uint64()}
		id.actor, id.index = a.cfg.Ref.Name.ShardOf()
		id.ended = func(incarnation uint64) bool { return a.cfg.Broker.Catalog.View().Ended(incarnation) }
		a.written = stored.replayed
		a.core = newCore(id, defaultLimits, stored, now())
		// A shard is always due, so whichever node gets its bundle starts it.
		a.writer.Commit(persistence.Write{Due: new(time.UnixMilli(1))}, nil)
		a.watchCatalog()
		a.settle()
	})
}

func (a *shard) recover(ctx context.Context) (*state, error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-a.cfg.Whole:
	}
	history, err := a.writer.Replay(ctx, a.host)
	if err != nil {
		return nil, err
	}
	return replay(history)
}

func (a *shard) newForwarder(source topics.Source) *forward.Forwarder {
	return &forward.Forwarder{Broker: a.cfg.Broker, Source: source, Refusal: a.cfg.Refusal, Log: a.host.Log()}
}

func (a *shard) Receive(msg any) {
	sender := a.host.Sender()
	switch msg := msg.(type) {
	case topics.Housekeeping:
	case topics.Unload:
		a.core.answer(sender, kit.Done{})
		a.core.then(func() { a.host.Post(a.host.Stop) })
	case Read:
		answerWith(a, sender, func(context.Context) (any, error) { return msg.perform(a.rows) })
	case List:
		answerWith(a, sender, func(ctx context.Context) (any, error) { return msg.perform(ctx, a.rows) })
	case Describe:
		a.host.Reply(a.status())
	case broker.CatchUp:
		a.catchUp(msg.Version)
	default:
		a.core.handle(msg, sender, now())
	}
	a.settle()
}

// answerWith answers with what read finds, once that is known to be durable.
func answerWith(a *shard, to kit.PID, read func(context.Context) (any, error)) {
	kit.Go(a.host, read, func(answer any, err error) {
		if err != nil {
			answer = fault.From(err)
		}
		a.core.answer(to, answer)
		a.settle()
	})
}

func (a *shard) flush() {
	a.core.tick(now())
	a.perform()
	for _, w := range a.core.takeWrites() {
		a.written += len(w.Event)
		a.writer.Commit(w.Write, func() {
			a.core.landed(w, now())
			a.perform()
			a.settle()
		})
	}
	if a.written >= eventsPerSnapshot*(a.core.inboxBytes+a.core.outboxSize.bytes) {
		a.writer.Compact(func() []byte {
			a.written = 0
			return a.core.snapshot()
		})
	}
	if at := a.core.wakeAt(); at != never.at {
		a.alarm.Set(time.UnixMilli(min(at, now()+maxSleep.Milliseconds())))
	}
}

func (a *shard) perform() {
	for _, e := range a.core.takeEffects() {
		switch e := e.(type) {
		case send:
			a.host.Send(e.To, e.Message)
		case watch:
			a.host.Watch(e.worker)
		case unwatch:
			a.host.Unwatch(e.worker)
		case load:
			apart(a, func(context.Context) ([]found, error) { return e.perform(a.rows) },
				func(founds []found) { a.core.loaded(e.wanted, founds, now()) })
		case scan:
			apart(a, func(ctx context.Context) (wakePage, error) { return e.perform(ctx, a.rows) },
				func(page wakePage) { a.core.scanned(page.due, page.next) })
		case emit:
			actor := a.core.actor
			kit.Go(a.host, func(ctx context.Context) (kit.Done, error) {
				return kit.Done{}, sendOut(ctx, a.outbox, a.rows, a.cfg.Broker.Catalog.View(), actor, e.outgoing)
			}, func(_ kit.Done, err error) {
				a.core.emitted(e.outgoing, err, now())
				a.settle()
			})
		case warn:
			a.host.Log().Warn("a topic refuses a keyed actor's emits, and the shard keeps trying", "at", e.Topic, "cause", e.Cause)
		}
	}
}

// apart runs work that waits. If that fails, the shard is rebuilt.
func apart[T any](a *shard, work func(context.Context) (T, error), then func(T)) {
	kit.Go(a.host, work, func(result T, err error) {
		if err != nil {
			panic(err)
		}
		then(result)
		a.perform()
		a.settle()
	})
}

func (a *shard) Stop() {
	a.writer.Close()
	if a.core != nil {
		for _, w := range a.core.workers {
			a.host.Unwatch(w.pid)
		}
	}
}
