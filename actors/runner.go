package actors

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/geminga-mq/geminga/internal/names"
)

// A runner makes attempts for one actor, of either kind, and judges them.
type runner struct {
	*definition
	// keyed is the full name of a keyed actor.
	keyed names.Keyed
	// identity begins idempotency keys: the actor's kind, and its name however that was spelled.
	identity string
	// handlers has one for each input, inside the middleware.
	handlers []Handler
	log      *slog.Logger
	metrics  metrics
	tracer   trace.Tracer
	spanName string
	// untracedUntil is when to ask the tracer for a span again, as a time since started.
	untracedUntil atomic.Int64
	started       time.Time
	actors        *actor.ActorSystem
	// schemas is nil where no message has a schema version.
	schemas schemaSource
	// keepers has the parent of each Props that was given to Deliver.
	keepers map[*actor.Props]*actor.PID
}

func newRunner(d *definition, s settings, schemas schemaSource) (*runner, error) {
	m, err := newMetrics(s.registerer, d.name)
	if err != nil {
		return nil, err
	}
	r := &runner{
		definition: d, log: s.log.With("actor", d.name), metrics: m, actors: s.actors, schemas: schemas,
		tracer: s.tracing.Tracer("github.com/geminga-mq/geminga/actors"), spanName: "process " + d.name,
		keepers: map[*actor.Props]*actor.PID{}, started: time.Now(),
	}
	r.identity = "consumer:" + d.name
	if d.state != nil {
		if r.keyed, err = names.ParseKeyed(d.name); err != nil {
			return nil, err
		}
		r.identity = "keyed:" + r.keyed.String()
	}
	for _, in := range d.inputs {
		r.handlers = append(r.handlers, r.wrap(in.start(r)))
	}
	return r, nil
}

func (r *runner) wrap(h Handler) Handler {
	for _, middleware := range slices.Backward(r.middleware) {
		h = middleware(h)
	}
	return h
}

// close stops the actors of Deliver, and waits for them as long as for an attempt.
func (r *runner) close() {
	for _, keeper := range r.keepers {
		stopped := actor.NewFuture(r.actors, r.timeout)
		r.actors.Root.Send(keeper, dismiss{stopped.PID()})
		if err := stopped.Wait(); err != nil {
			r.log.Warn("an actor of Deliver did not stop in time", "timeout", r.timeout)
		}
	}
}

// A verdict is what comes of one attempt. The zero verdict is a success.
type verdict struct {
	err error
	// pause is the wait before the next attempt, or 0 if there is none.
	pause time.Duration
	took  time.Duration
}

// attempt runs h once. The context must be one that a drain does not end.
func (r *runner) attempt(ctx context.Context, h Handler, m Message[[]byte]) verdict {
	took, err := r.observe(ctx, h, &m)
	v := r.judge(&m, err)
	v.took = took
	return v
}

// observe runs h within its time limit and its span.
func (r *runner) observe(ctx context.Context, h Handler, m *Message[[]byte]) (took time.Duration, err error) {
	if len(m.Properties) > 0 {
		ctx = propagator.Extract(ctx, propagation.MapCarrier(m.Properties))
	}
	began := time.Now()
	ctx, span := r.startSpan(ctx, m, began)
	limited := &lazyDeadline{parent: ctx, deadline: began.Add(r.timeout)}
	err = r.call(limited, h, m)
	limited.cancel()
	took = time.Since(began)
	r.metrics.seconds.Observe(took.Seconds())
	if span != nil {
		if err != nil {
			span.SetStatus(codes.Error, causeOf(err))
		}
		span.End()
	}
	return took, err
}

func (r *runner) judge(m *Message[[]byte], err error) verdict {
	if err == nil {
		r.metrics.handled.Inc()
		return verdict{}
	}
	log := r.log.With("topic", m.Topic, "key", m.Key, "attempt", m.Attempt, "error", err)
	if isPermanent(err) || m.Attempt >= r.backoff.Attempts {
		r.metrics.buried.Inc()
		log.Error("a message goes to the dead-letter topic")
		return verdict{err: err}
	}
	pause := r.backoff.pause(m.Attempt)
	r.metrics.retried.Inc()
	log.Warn("a handler failed and will run again", "after", pause)
	return verdict{err: err, pause: pause}
}

func (r *runner) call(ctx context.Context, h Handler, m *Message[[]byte]) (err error) {
	defer func() {
		if reason := recover(); reason != nil {
			r.log.Error("a handler panicked", "panic", reason, "stack", string(debug.Stack()))
			err = panicError(reason)
		}
	}()
	if err = h(ctx, *m); err != nil {
		_ = err.Error() // That of a nil pointer panics, and nothing later would recover.
	}
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() != nil {
		return fmt.Errorf("timed out after %v: %w", r.timeout, err)
	}
	return err
}

func panicError(reason any) error { return fmt.Errorf("panic: %v", reason) }
