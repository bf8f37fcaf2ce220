package workers

import (
	"context"
	"fmt"
	"time"
	"unicode/utf16"

	"github.com/geminga-mq/geminga/internal/auth"
	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/forward"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/internal/work"
)

const (
	// refusalPause holds a key whose result the node could not take. It is also
	// how long the node remembers a topic that it could not have.
	refusalPause = 2 * time.Second
	// maxTargets is how many topics a stream remembers before it starts anew.
	maxTargets = 4096
	maxCause   = 1 << 10
)

// targets turn the topics that a worker names into those that a shard stores.
// The partition is chosen here, before the commit, so that a message that is
// sent again goes to the same one though the topic has grown.
type targets struct {
	*stream
	view    *catalog.View
	known   map[use]target
	schemas schemas
	spread  int       // takes messages without a key round the partitions
	logged  time.Time // when a refusal was last logged
}

// A use is a topic and a schema, as the worker names them.
type use struct {
	topic  string
	schema uint32
}

type target struct {
	topic      names.Topic
	name       string
	partitions int
	schema     []byte // its fingerprint
	err        error
	until      time.Time // zero unless err is set
}

func newTargets(st *stream) *targets {
	return &targets{stream: st, known: map[use]target{}, schemas: schemas{defined: map[uint32]parsedSchema{}}}
}

// vet returns a result as a shard takes it, or else one that holds its key.
func (t *targets) vet(ctx context.Context, r *work.Result) *work.Result {
	err := t.resolve(ctx, r)
	if err == nil {
		return r
	}
	cause := fmt.Sprintf("%.*s", maxCause, err)
	if ctx.Err() == nil && time.Since(t.logged) > time.Minute {
		t.logged = time.Now()
		t.log.Warn("a turn cannot be committed, and its key waits", "keyed", t.actor.String(), "cause", cause)
		// The reader must not wait to write: a worker may read no more until its results are taken.
		select {
		case t.out <- records.Encode(&work.FromNode{Warning: cause}):
		default:
		}
	}
	return &work.Result{Shard: r.Shard, Turn: r.Turn, Failure: &work.Failure{Cause: cause, Declined: true, RetryAfter: refusalPause.Milliseconds()}}
}

func (t *targets) resolve(ctx context.Context, r *work.Result) error {
	if err := r.Check(t.maxMessage); err != nil {
		return err
	}
	for _, e := range r.Emits {
		to := t.find(ctx, use{e.Topic, e.Schema})
		if to.err != nil {
			return fmt.Errorf("emit to %.200s: %w", e.Topic, to.err)
		}
		e.Schema, e.SchemaFingerprint = 0, to.schema
		if e.Topic = to.name; to.partitions > 0 {
			e.Topic = to.topic.Partition(t.partition(e.Key, to.partitions)).String()
		}
	}
	if name := r.Failure.GetDeadLetterTopic(); name != "" {
		topic, err := t.permitted(name)
		if err == nil {
			_, err = t.broker.Bundle(ctx, topic)
		}
		if err != nil {
			return fmt.Errorf("dead letter to %.200s: %w", name, err)
		}
		r.Failure.DeadLetterTopic = topic.String()
	}
	// Full names can be much longer than those that the worker gave.
	if size := r.SizeVT(); size > work.MaxResult+work.MaxResult/8 {
		return fmt.Errorf("the turn has %d bytes once its topics are named in full; emit less in one turn", size)
	}
	return nil
}

func (t *targets) permitted(name string) (names.Topic, error) {
	topic, err := names.ParseTopic(name)
	switch {
	case err != nil:
		return topic, err
	case topic.System():
		return topic, fault.New(fault.NotAllowed, "the node keeps that topic for its own use; use another")
	case topic.Domain != names.Persistent:
		return topic, fault.New(fault.Invalid, "a topic that stores nothing cannot take a message exactly once; use a persistent one")
	}
	return topic, t.caller.May(auth.Produce, auth.OnTopic(topic), t.broker.Catalog.View())
}

func (t *targets) find(ctx context.Context, u use) target {
	if view := t.broker.Catalog.View(); view != t.view || len(t.known) >= maxTargets {
		t.view = view
		clear(t.known)
	}
	to, ok := t.known[u]
	if ok && (to.err == nil || time.Now().Before(to.until)) {
		return to
	}
	if to.topic, to.err = t.permitted(u.topic); to.err == nil {
		to.partitions, to.err = forward.Ensure(ctx, t.broker, to.topic, false)
	}
	if to.err == nil {
		to.schema, to.err = t.admit(ctx, to.topic, u.schema)
	}
	if to.name = to.topic.String(); to.err != nil {
		to.until = time.Now().Add(refusalPause)
	}
	t.known[u] = to
	return to
}

// partition agrees with the default of Pulsar's Java client.
func (t *targets) partition(key string, partitions int) int {
	if key == "" {
		t.spread++
		return t.spread % partitions
	}
	var hash uint32
	for _, unit := range utf16.Encode([]rune(key)) {
		hash = 31*hash + uint32(unit)
	}
	return int(hash&0x7fffffff) % partitions
}
