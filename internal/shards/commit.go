package shards

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/internal/schema"
	"github.com/geminga-mq/geminga/internal/work"
)

// latest keeps times that workers give from overflowing. It is in the year 10889.
const latest = 1 << 48

// commit makes one write of all that a result says. It alone changes a record
// that has been read.
func (s *core) commit(t *turn, result *work.Result) {
	k, r := t.key, t.record
	before, events := wakeOf(r), max(t.messages, 1)
	done, failure := min(int(result.Done), events), result.Failure
	change := &records.ShardChange{Count: s.count}
	k.careful = false
	if refusal := s.noRoom(result.Emits...); refusal != nil && done > 0 {
		done, failure = 0, refusal
	}
	if done > 0 {
		timers := s.timersAfter(t, result, change)
		switch {
		case len(timers) <= work.MaxTimers:
			r.Timers = timers
			s.succeed(t, done, result, change)
		case done > 1:
			// Which message has set one too many is found by trying them singly.
			done, failure, k.careful = 0, nil, true
		default:
			done, failure = 0, s.giveUp(t, fmt.Sprintf("the key would have more than %d timers; cancel some, or use more keys", work.MaxTimers))
		}
	}
	if failure != nil && done < events {
		s.fail(t, failure, change)
	}
	s.record(change)
	s.store(k, r, before)
}

// timersAfter returns a key's timers as a result would leave them, the earliest first.
func (s *core) timersAfter(t *turn, result *work.Result, change *records.ShardChange) []*work.Timer {
	if t.timer == nil && !result.Delete && len(result.Timers) == 0 {
		return t.record.Timers
	}
	byName := map[string]*work.Timer{}
	for _, timer := range t.record.Timers {
		if timer != t.timer && !result.Delete {
			byName[timer.Name] = timer
		}
	}
	for _, timer := range result.Timers {
		if delete(byName, timer.Name); timer.Due != 0 {
			change.Count++
			timer.Due, timer.Id = min(max(timer.Due, 1), latest), fmt.Sprintf("timer:%d:%d", s.incarnation, change.Count)
			byName[timer.Name] = timer
		}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b *work.Timer) int {
		return cmp.Or(cmp.Compare(a.Due, b.Due), cmp.Compare(a.Name, b.Name))
	})
}

func (s *core) succeed(t *turn, done int, result *work.Result, change *records.ShardChange) {
	r := t.record
	if r.Hold = nil; result.Delete || result.State != nil {
		r.State = result.State
	}
	if t.timer == nil {
		s.deleteParts(t.key.queue[0].Parts)
		s.dequeue(t.key, done, change)
	}
	for _, e := range result.Emits {
		s.post(&records.Outgoing{Emit: e, PublishTime: s.now}, change)
	}
}

func (s *core) post(o *records.Outgoing, change *records.ShardChange) {
	change.Count++
	o.Number = change.Count
	change.Outgoing = append(change.Outgoing, o)
}

// fail concerns the turn's timer, or else what is now the key's first message.
func (s *core) fail(t *turn, f *work.Failure, change *records.ShardChange) {
	r := t.record
	var verdict *work.Failure
	if f.DeadLetterTopic != "" {
		if refusal := s.noRoom(&work.Emit{Topic: f.DeadLetterTopic}); refusal != nil {
			verdict, f = f, refusal
		}
	}
	s.lastCause = f.Cause
	if f.DeadLetterTopic == "" {
		hold := &records.Hold{Until: s.now + min(max(f.RetryAfter, 0), latest), Failures: r.Hold.GetFailures(), Cause: f.Cause, Timer: t.timer.GetName()}
		if r.Hold, hold.Verdict = hold, verdict; !f.Declined {
			hold.Failures++
		}
		return
	}
	letter := &records.Outgoing{DeadLetter: true, PublishTime: s.now, Emit: &work.Emit{Topic: f.DeadLetterTopic, Key: r.Key, Properties: map[string]string{}}}
	if r.Hold = nil; t.timer != nil {
		maps.Copy(letter.Emit.Properties, t.timer.Properties)
		letter.Emit.Payload = []byte(t.timer.Name)
		r.Timers = slices.DeleteFunc(r.Timers, func(timer *work.Timer) bool { return timer == t.timer })
	} else {
		q := t.key.queue[0]
		maps.Copy(letter.Emit.Properties, q.Message.Properties)
		letter.Emit.Payload, letter.Emit.EventTime, letter.Parts = q.Message.Payload, q.Message.EventTime, q.Parts
		s.dequeue(t.key, 1, change)
	}
	maps.Copy(letter.Emit.Properties, f.DeadLetterProperties)
	s.post(letter, change)
}

// giveUp is the shard's own verdict on a turn's timer or first message, in the
// words and to the topic that a worker would use.
func (s *core) giveUp(t *turn, cause string) *work.Failure {
	properties := map[string]string{
		names.PropertyCause: cause, names.PropertyAttempts: strconv.Itoa(int(t.record.Hold.GetFailures()) + 1),
		names.PropertyRealSubscription: s.actor.Local,
	}
	topic := s.actor.TimerDeadLetters()
	if t.timer != nil {
		properties[names.PropertyOriginID] = t.timer.Id
	} else {
		m := t.key.queue[0].Message
		input, _ := names.ParseTopic(m.Input) // It was one of the actor's inputs.
		topic, properties[names.PropertyRealTopic], properties[names.PropertyOriginID] = input.DeadLetters(s.actor.Local), m.Input, m.Id
		if version, named := schema.NumberIn(m.SchemaVersion); named {
			properties[names.PropertySchemaVersion] = fmt.Sprint(version)
		}
	}
	return &work.Failure{Cause: cause, DeadLetterTopic: topic.String(), DeadLetterProperties: properties}
}
