package actors

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

// propagator is fixed, so that a trace crosses a process that has not set up OpenTelemetry.
var propagator = propagation.NewCompositeTextMapPropagator(propagation.TraceContext{}, propagation.Baggage{})

// withTrace returns properties and the trace of ctx, without changing its argument.
func withTrace(ctx context.Context, properties map[string]string) map[string]string {
	carrier := propagation.MapCarrier{}
	maps.Copy(carrier, properties)
	propagator.Inject(ctx, carrier)
	if len(carrier) == 0 {
		return nil
	}
	return carrier
}

// untracedPause is how long a tracer that has given nothing is left alone. Even
// that costs as much as a quick handler, and a program may set one up later.
const untracedPause = 100 * time.Millisecond

var consumerSpan = []trace.SpanStartOption{trace.WithSpanKind(trace.SpanKindConsumer)}

// startSpan returns no span while the program does not trace.
func (r *runner) startSpan(ctx context.Context, m *Message[[]byte], now time.Time) (context.Context, trace.Span) {
	age := now.Sub(r.started)
	if int64(age) < r.untracedUntil.Load() {
		return ctx, nil
	}
	ctx, span := r.tracer.Start(ctx, r.spanName, consumerSpan...)
	switch {
	case span.IsRecording():
		span.SetAttributes(
			attribute.String("messaging.system", "pulsar"),
			attribute.String("messaging.destination.name", m.Topic),
			attribute.String("messaging.destination.subscription.name", r.name),
			attribute.String("messaging.message.id", m.IdempotencyKey),
			attribute.Int("geminga.attempt", m.Attempt))
	case !span.SpanContext().IsValid(): // One that is only not sampled has ids.
		r.untracedUntil.Store(int64(age + untracedPause))
	}
	return ctx, span
}

// metrics are the series of one actor.
type metrics struct {
	handled, retried, buried prometheus.Counter
	seconds                  prometheus.Observer
	pending                  prometheus.Gauge
	mixedBatches, declined   prometheus.Counter
}

func newMetrics(r prometheus.Registerer, actor string) (metrics, error) {
	var errs []error
	attempts := register(r, &errs, prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "geminga_handler_attempts_total", Help: "Runs of a consumer actor's handlers, by what came of them.",
	}, []string{"actor", "outcome"}))
	seconds := register(r, &errs, prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "geminga_handler_seconds", Help: "How long a run of a handler took.",
		Buckets: prometheus.ExponentialBuckets(0.0001, 4, 11),
	}, []string{"actor"}))
	pending := register(r, &errs, prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "geminga_handler_pending_messages", Help: "Messages that a plain consumer actor has taken and not finished.",
	}, []string{"actor"}))
	mixed := register(r, &errs, prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "geminga_handler_mixed_batches_total", Help: "Batches with several keys that came by a Key_Shared subscription.",
	}, []string{"actor"}))
	if err := errors.Join(errs...); err != nil {
		return metrics{}, fmt.Errorf("register metrics: %w", err)
	}
	return metrics{
		handled:  attempts.WithLabelValues(actor, "ok"),
		retried:  attempts.WithLabelValues(actor, "retry"),
		buried:   attempts.WithLabelValues(actor, "dead_letter"),
		declined: attempts.WithLabelValues(actor, "declined"),
		seconds:  seconds.WithLabelValues(actor), pending: pending.WithLabelValues(actor),
		mixedBatches: mixed.WithLabelValues(actor),
	}, nil
}

// register returns c, or its like that another actor has registered.
func register[C prometheus.Collector](r prometheus.Registerer, errs *[]error, c C) C {
	err := r.Register(c)
	if already, ok := errors.AsType[prometheus.AlreadyRegisteredError](err); ok {
		if existing, ok := already.ExistingCollector.(C); ok {
			return existing
		}
	}
	*errs = append(*errs, err)
	return c
}
