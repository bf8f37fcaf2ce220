package actors

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"reflect"

	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/work"
)

// A KeyedActor has a state of type S for each key, which the broker stores. Give
// it to [System.Run], or to geminga.Host to run it inside a node.
type KeyedActor[S any] struct {
	hosted
	d *definition
}

type hosted = work.Worker

// Keyed describes an actor with durable state. Its name is "name" or
// "tenant/namespace/name", and is what the state is kept under. A new input is
// read from its earliest message, unless [FromLatest] is given.
//
// Each message takes effect exactly once: its ack, the new state, the timers and
// the emitted messages are committed in one write. Its handler may run more than
// once, though; see [Message.IdempotencyKey]. And a message that its producer
// resends counts as another, unless its topic has deduplication on.
func Keyed[S any](name string, opts ...Option) *KeyedActor[S] {
	d := define(name, opts)
	if d.plainOnly != "" {
		d.failf("%s is for a Consumer; a Keyed actor takes On and OnTimer", d.plainOnly)
	}
	_, err := names.ParseKeyed(name)
	d.check(err)
	d.state, err = newStateType(reflect.TypeFor[S]())
	d.check(err)
	for _, t := range d.stateUses {
		if t != reflect.TypeFor[S]() {
			d.failf("its state is %v, and one of its functions is for %v", reflect.TypeFor[S](), t)
		}
	}
	if len(d.inputs) > work.MaxInputs {
		d.failf("it has %d inputs, and the limit is %d", len(d.inputs), work.MaxInputs)
	}
	return &KeyedActor[S]{d: d, hosted: func(ctx context.Context, node work.Node, log *slog.Logger) error {
		if err := d.err(); err != nil {
			return err
		}
		if err := serve(ctx, d, newSettings(WithLogger(log)), node); err != nil {
			return fmt.Errorf("actor %q: %w", name, err)
		}
		return nil
	}}
}

func (a *KeyedActor[S]) definition() *definition { return a.d }

func (a *KeyedActor[S]) run(ctx context.Context, s *System) error {
	if len(s.adminURLs) == 0 {
		return errNoAdminURL
	}
	return serve(ctx, a.d, s.settings, s.nodes)
}

var errNoAdminURL = errors.New("keyed actors and Avro inputs need a node's HTTP address; give Connect one with WithAdminURL")

// Get returns a key's committed state, upgraded if it is of an older [Version].
// It works from any process, whether or not that runs the actor. If the key has
// no state, found is false.
func (a *KeyedActor[S]) Get(ctx context.Context, s *System, key string) (state S, found bool, err error) {
	if err := a.d.err(); err != nil {
		return state, false, err
	}
	stored, err := s.get(ctx, a.d.name, key)
	if err == nil && stored != nil {
		var loaded S
		if err = a.d.loadState(stored, &loaded); err == nil {
			return loaded, true, nil
		}
	}
	if err != nil {
		return state, false, fmt.Errorf("get key %q of actor %q: %w", key, a.d.name, err)
	}
	return state, false, nil
}

// On has a [Keyed] actor call handler for each message of topic, with the state
// of the message's key. A nil result commits the turn, and any other discards it
// and is a failed attempt. A message with no key goes to the dead-letter topic.
func On[S, T any](topic string, handler func(context.Context, *Turn[S], Message[T]) error) Option {
	return func(d *definition) {
		d.keyedOnly, d.stateUses = "On", append(d.stateUses, reflect.TypeFor[S]())
		if isPattern(topic) {
			d.failf("On(%q): a Keyed actor takes no pattern; name each topic", topic)
		}
		addTyped(d, topic, func(*runner) func(context.Context, Message[T]) error {
			return func(ctx context.Context, m Message[T]) error {
				return inTurn(ctx, func(t *Turn[S]) error { return handler(ctx, t, m) })
			}
		})
	}
}

// OnTimer has a [Keyed] actor call handler when a timer set by [Turn.After] is
// due. It is a turn like any other, and is retried like one.
func OnTimer[S any](handler func(context.Context, *Turn[S], Timer) error) Option {
	return func(d *definition) {
		if d.onTimer != nil {
			d.failf("OnTimer is given twice; have one handler tell timers apart by name")
		}
		d.keyedOnly, d.stateUses = "OnTimer", append(d.stateUses, reflect.TypeFor[S]())
		d.onTimer = func(ctx context.Context, m Message[[]byte]) error {
			timer := Timer{Name: string(m.Value), Key: m.Key, Due: m.PublishTime, Attempt: m.Attempt, IdempotencyKey: m.IdempotencyKey}
			return inTurn(ctx, func(t *Turn[S]) error { return handler(ctx, t, timer) })
		}
	}
}

// Shards sets how many parts a [Keyed] actor's keys are spread over, by default
// 4 and at most 256. Each commits apart and may be on another node. The number
// is fixed when the actor first runs.
func Shards(n int) Option {
	return func(d *definition) {
		d.keyedOnly, d.shards = "Shards", n
		if n < 1 || n > work.MaxShards {
			d.failf("Shards(%d): it must be from 1 to %d", n, work.MaxShards)
		}
	}
}

// Version sets the version of a [Keyed] actor's state, by default 1. Raise it
// when the type changes. State stored under an earlier version goes through
// upgrade when its key is next used.
//
// An actor never runs on state of a later version, or on state that it cannot
// read. The key waits, losing no message and no attempt, for code that can.
func Version[S any](version int, upgrade func(from int, stored []byte) (S, error)) Option {
	return func(d *definition) {
		d.keyedOnly, d.stateUses = "Version", append(d.stateUses, reflect.TypeFor[S]())
		if version < 1 || version > math.MaxInt32 || upgrade == nil {
			d.failf("Version(%d): it must be at least 1, with a function to upgrade", version)
		}
		d.version = uint32(version)
		d.upgrade = func(from int, stored []byte, target any) (err error) {
			*target.(*S), err = upgrade(from, stored)
			return err
		}
	}
}
