package actortest

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/geminga-mq/geminga/actors/internal/hook"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/work"
)

// maxTurns bounds what one call may set off, so that a cycle fails its test and does not hang it.
const maxTurns = 100_000

// A stage is an actor and what a broker would keep for it.
type stage struct {
	hook.Player
	// read counts the messages of each topic that have been given to keys.
	read map[string]int
	// earlier has the Reads of each deployment so far.
	earlier []func(topic string) bool
	keys    map[string]*key
	// busy has the keys with messages or timers, in the order in which they got them.
	busy []*key
}

type key struct {
	name     string
	state    *work.State
	messages []*work.Message
	timers   []*work.Timer
	listed   bool // among its stage's busy keys

	// failed is the turn that holds the key: until retry, or if it was declined,
	// until other code is deployed.
	failed   *work.Turn
	retry    time.Time
	declined bool
}

// broker is the harness as its system sees it.
type broker struct{ *Harness }

func (b broker) Publish(m *work.Emit) error {
	topic, err := names.ParseTopic(m.Topic)
	if err != nil {
		return err
	}
	b.mu.Lock()
	b.store(topic.String(), m)
	b.mu.Unlock()
	b.settle(b.Now())
	return nil
}

func (b broker) Get(_ context.Context, actor, name string) (*work.State, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := b.stage(actor)
	if s == nil {
		return nil, fmt.Errorf("actor %q is not deployed; give it to New or Deploy", actor)
	}
	if k := s.keys[name]; k != nil {
		return k.state, nil
	}
	return nil, nil
}

func (h *Harness) stage(name string) *stage {
	if i := slices.IndexFunc(h.running, func(s *stage) bool { return s.Name == name }); i >= 0 {
		return h.running[i]
	}
	return nil
}

func (h *Harness) deploy(player hook.Player) *stage {
	if old := h.stage(player.Name); old != nil {
		old.Close()
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	s := h.stage(player.Name)
	if s == nil {
		s = &stage{read: map[string]int{}, keys: map[string]*key{}}
		h.running = append(h.running, s)
	}
	for _, k := range s.busy {
		k.declined = false
	}
	var backlog []*work.Message
	for topic, messages := range h.topics {
		if player.FromLatest && player.Reads(topic) && !s.hasRead(topic) {
			s.read[topic] = len(messages)
		}
		backlog = append(backlog, messages[s.read[topic]:]...)
	}
	s.Player, s.earlier = player, append(s.earlier, player.Reads)
	slices.SortFunc(backlog, func(a, b *work.Message) int { return cmp.Compare(a.Id, b.Id) })
	for _, m := range backlog {
		s.offer(m)
	}
	return s
}

func (s *stage) hasRead(topic string) bool {
	return slices.ContainsFunc(s.earlier, func(reads func(string) bool) bool { return reads(topic) })
}

// nextID returns ids that sort by age.
func (h *Harness) nextID() string {
	h.sequence++
	return fmt.Sprintf("%09d", h.sequence)
}

func (h *Harness) store(topic string, e *work.Emit) {
	m := &work.Message{
		Id: h.nextID(), Input: topic, Key: e.Key, Payload: bytes.Clone(e.Payload), Properties: e.Properties,
		PublishTime: h.now.UnixMilli(), EventTime: e.EventTime,
	}
	h.topics[topic] = append(h.topics[topic], m)
	for _, s := range h.running {
		s.offer(m)
	}
}

func (s *stage) offer(m *work.Message) {
	if !s.Reads(m.Input) {
		return
	}
	s.read[m.Input]++
	k := s.keys[m.Key]
	if k == nil || m.Key == "" { // Messages with no key do not wait for each other.
		k = &key{name: m.Key}
		s.keys[m.Key] = k
	}
	if !k.listed {
		k.listed = true
		s.busy = append(s.busy, k)
	}
	k.messages = append(k.messages, m)
}

// An event is a turn that can be played from a time on.
type event struct {
	at   time.Time
	id   string
	turn *work.Turn
}

func (e event) before(other event) bool {
	return other.turn == nil || cmp.Or(e.at.Compare(other.at), cmp.Compare(e.id, other.id)) < 0
}

// next returns the key's first event, whose turn is nil if there is none.
func (k *key) next() (first event) {
	switch {
	case k.declined:
		return event{}
	case k.failed != nil:
		return event{at: k.retry, turn: k.failed}
	case len(k.messages) > 0:
		m := k.messages[0]
		first = event{time.UnixMilli(m.PublishTime), m.Id, &work.Turn{Key: k.name, Messages: []*work.Message{m}}}
	}
	for _, timer := range k.timers {
		if e := (event{time.UnixMilli(timer.Due), timer.Id, &work.Turn{Key: k.name, Timer: timer}}); e.before(first) {
			first = e
		}
	}
	return first
}

// settle plays every event up to a time, and leaves the clock there. Called by a
// handler's send, it leaves all to the call that is under way.
func (h *Harness) settle(until time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.settling {
		return
	}
	h.settling = true
	defer func() { h.settling = false }()
	for range maxTurns {
		s, k, e := h.earliest()
		if e.turn == nil || e.at.After(until) {
			h.now = until
			return
		}
		if e.at.After(h.now) {
			h.now = e.at.UTC()
		}
		e.turn.State = k.state
		result := h.play(s, proto.CloneOf(e.turn))
		if h.crashes > 0 {
			h.crashes--
			continue
		}
		h.commit(k, e.turn, result)
		if len(k.messages)+len(k.timers) == 0 {
			k.listed = false
			s.busy = slices.DeleteFunc(s.busy, func(other *key) bool { return other == k })
		}
	}
	h.t.Errorf("actortest: one call has set off %d turns; actors may be feeding each other for ever", maxTurns)
}

func (h *Harness) earliest() (owner *stage, of *key, first event) {
	for _, s := range h.running {
		for _, k := range s.busy {
			if e := k.next(); e.turn != nil && e.before(first) {
				owner, of, first = s, k, e
			}
		}
	}
	return owner, of, first
}

// play lets go of the lock, and has it again even if the handler calls t.Fatal.
func (h *Harness) play(s *stage, turn *work.Turn) *work.Result {
	h.mu.Unlock()
	defer h.mu.Lock()
	return s.Play(context.WithoutCancel(h.t.Context()), turn)
}

// commit does what a shard does with a result.
func (h *Harness) commit(k *key, turn *work.Turn, result *work.Result) {
	if f := result.Failure; f != nil && f.DeadLetterTopic == "" {
		k.failed, k.declined, k.retry = turn, f.Declined, h.now
		if !f.Declined {
			turn.Failures++
			k.retry = h.now.Add(time.Duration(f.RetryAfter) * time.Millisecond)
		}
		return
	}
	k.failed = nil
	var done *work.Message
	if timer := turn.Timer; timer != nil {
		done = &work.Message{Key: k.name, Payload: []byte(timer.Name), Properties: timer.Properties}
		k.cancel(timer.Name)
	} else {
		done, k.messages = k.messages[0], k.messages[1:]
	}
	if result.Delete {
		k.state, k.timers = nil, nil
	}
	k.state = cmp.Or(result.State, k.state)
	for _, timer := range result.Timers {
		if k.cancel(timer.Name); timer.Due != 0 {
			timer.Id = h.nextID()
			k.timers = append(k.timers, timer)
		}
	}
	if len(k.timers) > work.MaxTimers {
		h.t.Errorf("actortest: key %q has %d timers, and a node allows %d", k.name, len(k.timers), work.MaxTimers)
	}
	for _, emit := range result.Emits {
		h.store(emit.Topic, emit)
	}
	if f := result.Failure; f != nil {
		properties := map[string]string{}
		maps.Copy(properties, done.Properties)
		maps.Copy(properties, f.DeadLetterProperties)
		h.store(f.DeadLetterTopic, &work.Emit{Key: done.Key, Payload: done.Payload, Properties: properties, EventTime: done.EventTime})
	}
}

func (k *key) cancel(name string) {
	k.timers = slices.DeleteFunc(k.timers, func(t *work.Timer) bool { return t.Name == name })
}
