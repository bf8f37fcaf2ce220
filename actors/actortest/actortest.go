// Package actortest runs the actors of package actors in a test, with no broker
// and a fake clock.
//
// Handlers run one at a time, through the same decoding, middleware, retries and
// limits as in production. A call returns once all that follows from it has
// happened, so a test never waits:
//
//	h := actortest.New(t, orders)
//	h.Send("placed", "order-1", Order{Amount: 30})
//	h.Advance(30 * time.Minute)
//	order, _ := actortest.State(h, orders, "order-1")
//	cancelled := actortest.Messages[Order](h, "cancelled")
//
// The clock is that of Turn.Now, timers and retries. A handler's time limit is in real time.
package actortest

import (
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/geminga-mq/geminga/actors"
	"github.com/geminga-mq/geminga/actors/internal/hook"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/work"
)

// A Harness stands in for the broker and the clock. Its methods are for the
// test's goroutine, and a mistake in a call fails the test.
type Harness struct {
	t      testing.TB
	system *actors.System
	stages map[actors.Actor]*stage

	// mu guards the rest, which handlers reach through the system. It is not held
	// while one runs.
	mu       sync.Mutex
	now      time.Time
	topics   map[string][]*work.Message
	running  []*stage
	sequence int
	settling bool
	crashes  int
}

// New returns a harness that runs the actors until the test ends. Its clock
// starts at midnight UTC on 1 January 2000.
func New(t testing.TB, run ...actors.Actor) *Harness {
	t.Helper()
	h := &Harness{
		t: t, now: time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC),
		stages: map[actors.Actor]*stage{}, topics: map[string][]*work.Message{},
	}
	h.system = hook.Connect(broker{h}).(*actors.System)
	t.Cleanup(func() {
		for _, s := range h.running {
			s.Close()
		}
	})
	h.Deploy(run...)
	return h
}

// Deploy runs more actors, which read their inputs from the first message unless
// they have actors.FromLatest. One with the name of a running actor replaces it,
// and has its state and timers.
func (h *Harness) Deploy(run ...actors.Actor) {
	h.t.Helper()
	for _, a := range run {
		player, err := hook.Open(a, h.Now, slog.New(slog.NewTextHandler(h.t.Output(), nil)))
		h.check(err)
		h.stages[a] = h.deploy(player)
	}
	h.settle(h.Now())
}

// System returns a system on the harness, for actors.NewProducer and
// KeyedActor.Get. Handlers may use it too.
func (h *Harness) System() *actors.System { return h.system }

// Send sends value to topic under key. A []byte is sent as it is, which is how to
// test a payload that cannot be decoded.
func (h *Harness) Send(topic, key string, value any) {
	h.t.Helper()
	payload, err := hook.Encode(value)
	h.check(err)
	h.check(broker{h}.Publish(&work.Emit{Topic: topic, Key: key, Payload: payload}))
}

// Now reads the fake clock.
func (h *Harness) Now() time.Time {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.now
}

// Advance moves the clock on by d, and stops on the way for each timer and retry.
func (h *Harness) Advance(d time.Duration) {
	h.t.Helper()
	if d < 0 {
		h.t.Fatalf("actortest: Advance(%v): the clock only goes forward", d)
	}
	h.settle(h.Now().Add(d))
}

// Crash loses the result of the next handler to run, as if its process had died
// just before the commit. The handler then runs again for the same message.
func (h *Harness) Crash() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.crashes++
}

// Timers returns when each timer of a deployed actor's key is due, by name.
func (h *Harness) Timers(a actors.Actor, key string) map[string]time.Time {
	h.t.Helper()
	s := h.stages[a]
	if s == nil {
		h.t.Fatal("actortest: the actor is not deployed; give it to New or Deploy")
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	due := map[string]time.Time{}
	if k := s.keys[key]; k != nil {
		for _, timer := range k.timers {
			due[timer.Name] = time.UnixMilli(timer.Due).UTC()
		}
	}
	return due
}

// State returns a key's committed state, and whether it has any.
func State[S any](h *Harness, a *actors.KeyedActor[S], key string) (state S, found bool) {
	h.t.Helper()
	state, found, err := a.Get(h.t.Context(), h.system, key)
	h.check(err)
	return state, found
}

// Messages returns all that has been sent, emitted or dead-lettered to topic, in order.
func Messages[T any](h *Harness, topic string) []actors.Message[T] {
	h.t.Helper()
	name, err := names.ParseTopic(topic)
	h.check(err)
	h.mu.Lock()
	stored := h.topics[name.String()]
	h.mu.Unlock()
	var messages []actors.Message[T]
	for _, raw := range stored {
		m := actors.Message[T]{Key: raw.Key, Properties: raw.Properties, Topic: raw.Input, PublishTime: time.UnixMilli(raw.PublishTime).UTC()}
		if raw.EventTime != 0 {
			m.EventTime = time.UnixMilli(raw.EventTime).UTC()
		}
		h.check(hook.Decode(raw.Payload, &m.Value))
		messages = append(messages, m)
	}
	return messages
}

// Values is [Messages] with only the values.
func Values[T any](h *Harness, topic string) []T {
	h.t.Helper()
	var values []T
	for _, m := range Messages[T](h, topic) {
		values = append(values, m.Value)
	}
	return values
}

func (h *Harness) check(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatalf("actortest: %v", err)
	}
}
