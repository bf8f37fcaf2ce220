package actors

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/apache/pulsar-client-go/pulsar"
)

// Consumer describes a plain actor: one that keeps no state in the broker. It
// reads its inputs through subscriptions called name, and a new subscription
// starts at the earliest message, unless [FromLatest] is given. Each message is
// handled at least once.
func Consumer(name string, opts ...Option) Actor {
	d := define(name, opts)
	if d.keyedOnly != "" {
		d.failf("%s is for a Keyed actor; a Consumer takes Handle or Deliver", d.keyedOnly)
	}
	if d.fromLatest && slices.ContainsFunc(d.inputs, func(in input) bool { return isPattern(in.topic) }) {
		d.failf("with FromLatest, a pattern would skip the first messages of each new topic; name the topics")
	}
	if name != d.localName() {
		d.failf("a subscription's name has no slash")
	}
	return &consumer{d}
}

type consumer struct{ d *definition }

func (c *consumer) definition() *definition { return c.d }

// Handle has a [Consumer] call handler for each message of topic. A nil result
// acks the message, and any other is a failed attempt.
//
// A topic that begins with ^ is a regular expression for the topics of one
// namespace, present and future, as in "^orders-.*" or "^shop/eu/orders-.*".
func Handle[T any](topic string, handler func(context.Context, Message[T]) error) Option {
	return func(d *definition) {
		d.plainOnly = "Handle"
		addTyped(d, topic, func(*runner) func(context.Context, Message[T]) error { return handler })
	}
}

// addTyped adds an input whose handler takes decoded messages.
func addTyped[T any](d *definition, topic string, start func(*runner) func(context.Context, Message[T]) error) {
	c, err := codecOf(reflect.TypeFor[T]())
	d.check(err)
	d.addInput(topic, c, func(r *runner) Handler {
		handler := start(r)
		if raw, ok := any(handler).(func(context.Context, Message[[]byte]) error); ok {
			return raw
		}
		versions := &resolver{own: c, source: r.schemas}
		return func(ctx context.Context, m Message[[]byte]) error {
			decode, err := versions.decoderFor(ctx, m)
			if err != nil {
				return err
			}
			var value T
			if err := decode(m.Value, &value); err != nil {
				return Permanent(fmt.Errorf("decode the payload as %v: %w", reflect.TypeFor[T](), err))
			}
			return handler(ctx, withValue(m, value))
		}
	})
}

// Subscription sets the type of a [Consumer]'s subscriptions. The default is
// [pulsar.KeyShared], which keeps each key in order over many processes.
func Subscription(kind pulsar.SubscriptionType) Option {
	return func(d *definition) {
		d.plainOnly, d.subscription = "Subscription", kind
		if kind < pulsar.Exclusive || kind > pulsar.KeyShared {
			d.failf("Subscription(%d): give pulsar.Exclusive, Shared, Failover or KeyShared", kind)
		}
	}
}

// MaxPending sets how many messages a [Consumer] takes ahead of its handlers, by
// default 1,000. The client fetches as many again for each partition, and the
// rest wait in the broker. Messages of a key that waits to retry do not count,
// so that they hold up no other key, until 64 MiB are pending in all.
func MaxPending(messages int) Option {
	return func(d *definition) {
		d.plainOnly, d.maxPending = "MaxPending", messages
		if messages < 1 || messages > 1_000_000 {
			d.failf("MaxPending(%d): it must be from 1 to 1,000,000", messages)
		}
	}
}
