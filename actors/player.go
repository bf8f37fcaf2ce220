package actors

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/geminga-mq/geminga/internal/work"
)

const (
	// A key's messages are committed together until one of these is passed.
	batchTime    = 100 * time.Millisecond
	batchBytes   = 256 << 10
	batchEffects = 256
	// declinedPause is how long a key waits for a worker that can take it.
	declinedPause = time.Second
)

// A player turns a key's state and messages into a result.
type player struct {
	*runner
	now     func() time.Time
	byTopic map[string]Handler
	timers  Handler
	// declined is when that was last logged, in Unix seconds. Every key may be declined every second.
	declined atomic.Int64
}

func newPlayer(r *runner, now func() time.Time) *player {
	p := &player{runner: r, now: now, byTopic: map[string]Handler{}}
	for i, in := range r.inputs {
		p.byTopic[in.topic] = r.handlers[i]
	}
	if r.onTimer != nil {
		p.timers = r.wrap(r.onTimer)
	}
	return p
}

// play handles the turn's timer, or its messages up to the first that fails. It
// begins none once draining is closed. If ctx ends, the result is of no use.
func (p *player) play(ctx context.Context, turn *work.Turn, maxMessage int64, draining <-chan struct{}) *work.Result {
	result := &work.Result{Shard: turn.Shard, Turn: turn.Id}
	stored, began, size := turn.State, time.Now(), 0
	attempt := int(turn.Failures) + 1
	for i := range max(len(turn.Messages), 1) {
		select {
		case <-draining:
			return result
		default:
		}
		s := &step{definition: p.definition, now: p.now(), stored: stored, maxMessage: maxMessage}
		if result.Failure = p.step(ctx, s, turn, i, attempt); result.Failure != nil || ctx.Err() != nil {
			return result
		}
		if s.effects == nil {
			s.effects = &work.Result{} // A middleware let the message pass by the handler.
		}
		size += s.effects.SizeVT() - s.effects.State.SizeVT()
		merged := merge(result, s.effects)
		large := size > batchBytes || len(merged.Emits)+len(merged.Timers) > batchEffects
		if large && i > 0 && merged.Check(maxMessage) != nil {
			return result // The message will come again, first in its turn.
		}
		if result, attempt = merged, 1; result.Delete || result.State != nil {
			stored = result.State
		}
		if large || time.Since(began) > batchTime {
			break
		}
	}
	return result
}

// merge returns the result of one more message, and changes neither argument.
func merge(before, next *work.Result) *work.Result {
	merged := &work.Result{
		Shard: before.Shard, Turn: before.Turn, Done: before.Done + 1,
		Delete: before.Delete || next.Delete, State: next.State,
		Emits: append(before.Emits, next.Emits...), // Only spare room of before is written.
	}
	if !next.Delete {
		merged.Timers = slices.Clone(before.Timers)
		if merged.State == nil {
			merged.State = before.State
		}
	}
	for _, timer := range next.Timers {
		merged.Timers = setTimer(merged.Timers, timer)
	}
	return merged
}

// step makes one attempt at the turn's timer or its message i.
func (p *player) step(ctx context.Context, s *step, turn *work.Turn, i, attempt int) *work.Failure {
	var received *work.Message
	handler := p.timers
	if t := turn.Timer; t != nil {
		received = &work.Message{Id: t.Id, Key: turn.Key, Payload: []byte(t.Name), Properties: t.Properties, PublishTime: t.Due}
	} else {
		received = turn.Messages[i]
		handler = p.byTopic[received.Input]
	}
	m := p.messageOf(received, attempt)
	var err error
	switch {
	case handler == nil && turn.Timer != nil:
		return p.decline(m, errors.New("this code has no handler for timers"))
	case handler == nil:
		return p.decline(m, fmt.Errorf("this code has no handler for %s", m.Topic))
	case m.Key == "":
		err = Permanent(errors.New("the message has no key, which a keyed actor needs"))
	case attempt > p.backoff.Attempts:
		if err := p.loadState(s.stored, reflect.New(p.state.Type).Interface()); err != nil {
			return p.decline(m, err) // The attempts are those of other code, and so is the verdict.
		}
		m.Attempt--
		err = errors.New("no attempt is left; the worker may have died during the last")
	default:
		_, err = p.observe(context.WithValue(ctx, stepKey{}, s), handler, &m)
	}
	switch {
	case ctx.Err() != nil:
		return nil
	case s.unreadable != nil:
		return p.decline(m, s.unreadable)
	}
	if v := p.judge(&m, err); v.err != nil {
		return p.failureOf(v, m, received.Id)
	}
	return nil
}

func (p *player) decline(m Message[[]byte], err error) *work.Failure {
	p.metrics.declined.Inc()
	if last, now := p.declined.Load(), time.Now().Unix(); now-last >= 10 && p.declined.CompareAndSwap(last, now) {
		p.log.Error("a key waits for code that can handle it", "key", m.Key, "error", err)
	}
	return &work.Failure{Cause: causeOf(err), Declined: true, RetryAfter: declinedPause.Milliseconds()}
}

func (r *runner) messageOf(m *work.Message, attempt int) Message[[]byte] {
	return Message[[]byte]{
		Value: m.Payload, Key: m.Key, Properties: m.Properties, EventTime: timeOf(m.EventTime),
		Topic: m.Input, PublishTime: timeOf(m.PublishTime), Attempt: attempt, schemaVersion: m.SchemaVersion,
		IdempotencyKey: r.identity + ":" + m.Id + ":" + strconv.FormatInt(m.PublishTime, 10),
	}
}

func (r *runner) failureOf(v verdict, m Message[[]byte], id string) *work.Failure {
	failure := &work.Failure{Cause: causeOf(v.err)}
	if v.pause > 0 {
		failure.RetryAfter = max(v.pause.Milliseconds(), 1)
		return failure
	}
	if m.Topic == "" {
		failure.DeadLetterTopic = r.keyed.TimerDeadLetters().String()
	} else {
		failure.DeadLetterTopic = deadLetterTopic(m.Topic, r.localName())
	}
	failure.DeadLetterProperties = r.causeProperties(m, id, failure.Cause)
	return failure
}
