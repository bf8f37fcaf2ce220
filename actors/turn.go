package actors

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/work"
)

// A Turn is what one run of a keyed handler does to its key. None of it happens
// unless the handler returns nil, and then all of it does. It is for the
// handler's goroutine, until the handler returns.
type Turn[S any] struct {
	// State is the key's state, for the handler to change. It starts as the zero
	// value, or an empty one if S is a map or a pointer, and is first stored once
	// it differs from that. It may take 1 MiB, encoded.
	State S

	ctx     context.Context
	step    *step
	effects *work.Result
	err     error
}

// A Timer is one that [Turn.After] set, and that is now due.
type Timer struct {
	Name, Key string
	Due       time.Time
	// Attempt and IdempotencyKey are as in a [Message].
	Attempt        int
	IdempotencyKey string
}

// Now returns the time at which the turn began. Under actortest that is the fake clock's.
func (t *Turn[S]) Now() time.Time { return t.step.now }

// Emit sends value to topic under key, exactly once, if the turn commits. What
// one key's turns emit to one topic under one key stays in order. An error fails
// the turn, even if the handler ignores it. The schema of a protobuf or Avro value
// is registered with the topic, as by a [Producer].
func (t *Turn[S]) Emit(topic, key string, value any) error {
	return t.EmitMessage(topic, Message[any]{Key: key, Value: value})
}

// EmitMessage is Emit for a message with properties or an event time.
func (t *Turn[S]) EmitMessage(topic string, m Message[any]) error {
	name, err := names.ParseTopic(topic)
	emit := &work.Emit{Key: m.Key, EventTime: millisOf(m.EventTime)}
	if err == nil {
		emit.Payload, emit.Schema, err = encodeWithSchema(m.Value)
	}
	if err != nil {
		t.err = fmt.Errorf("emit to %s: %w", topic, err)
		return t.err
	}
	if _, shared := m.Value.([]byte); shared {
		emit.Payload = bytes.Clone(emit.Payload) // It is sent after the handler has returned.
	}
	emit.Topic, emit.Properties = name.String(), withTrace(t.ctx, m.Properties)
	t.effects.Emits = append(t.effects.Emits, emit)
	return nil
}

// After sets a timer of this key to be due in d, in place of any other of that
// name. It is stored, and fires once, in the handler of [OnTimer]. A key may have
// 1,000 timers.
func (t *Turn[S]) After(name string, d time.Duration) {
	if t.step.onTimer == nil {
		t.err = fmt.Errorf("timer %q would have no handler; give the actor OnTimer", name)
		return
	}
	// The time is rounded up, so that a timer is never early.
	due := t.step.now.Add(max(d, 0)).Add(time.Millisecond - 1).UnixMilli()
	timer := &work.Timer{Name: name, Due: due, Properties: withTrace(t.ctx, nil)}
	if timer.SizeVT() > work.MaxTimer {
		timer.Properties = nil // A producer's baggage is no reason to fail.
	}
	t.effects.Timers = setTimer(t.effects.Timers, timer)
}

// Cancel stops this key's timer of that name, if it has one. A timer never fires
// after the turn that cancelled it.
func (t *Turn[S]) Cancel(name string) {
	t.effects.Timers = setTimer(t.effects.Timers, &work.Timer{Name: name})
}

// Delete forgets the key's state and timers, as if it had never had a message.
// What the turn has emitted is still sent.
func (t *Turn[S]) Delete() {
	t.effects.Delete, t.effects.Timers = true, nil
	t.step.state.reset(&t.State)
}

func setTimer(timers []*work.Timer, timer *work.Timer) []*work.Timer {
	return append(slices.DeleteFunc(timers, func(t *work.Timer) bool { return t.Name == timer.Name }), timer)
}

// A step is one message's or timer's part of a work.Turn. It travels in the
// context, through the middleware, to the handler.
type step struct {
	*definition
	now        time.Time
	stored     *work.State
	maxMessage int64
	// effects is set if the handler succeeded.
	effects *work.Result
	// unreadable is set if the state kept the handler from running.
	unreadable error
}

type stepKey struct{}

// inTurn gives handler a turn, and records what it did. The state is decoded for
// each run, so that nothing of a discarded turn can reach the next.
func inTurn[S any](ctx context.Context, handler func(*Turn[S]) error) error {
	s, ok := ctx.Value(stepKey{}).(*step)
	if !ok {
		return errors.New("a middleware dropped the context; derive the next handler's from the one given")
	}
	s.effects = nil
	t := &Turn[S]{ctx: ctx, step: s, effects: &work.Result{}}
	if err := s.loadState(s.stored, &t.State); err != nil {
		s.unreadable = err
		return err
	}
	if err := handler(t); err != nil {
		return err
	}
	if t.err != nil {
		return t.err
	}
	data, err := s.state.encode(t.State)
	if err != nil {
		return fmt.Errorf("encode the state: %w", err)
	}
	unchanged := bytes.Equal(data, s.state.blank)
	if s.stored != nil && !t.effects.Delete {
		unchanged = s.stored.Version == s.version && bytes.Equal(data, s.stored.Data)
	}
	if !unchanged {
		t.effects.State = &work.State{Data: data, Version: s.version}
	}
	if err := t.effects.Check(s.maxMessage); err != nil {
		return Permanent(err)
	}
	s.effects = t.effects
	return nil
}
