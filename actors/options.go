package actors

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/geminga-mq/geminga/internal/names"
)

// An Option gives an actor an input or a setting. A mistake in one is reported
// by [System.Run].
type Option func(*definition)

// A definition is all that the options of one actor have said.
type definition struct {
	name        string
	inputs      []input
	backoff     Backoff
	timeout     time.Duration
	concurrency int
	fromLatest  bool
	middleware  []func(Handler) Handler

	subscription pulsar.SubscriptionType
	maxPending   int

	state     *stateType // nil for a plain consumer
	stateUses []reflect.Type
	onTimer   Handler
	shards    int
	version   uint32
	upgrade   func(from int, stored []byte, target any) error

	// plainOnly and keyedOnly name an option that was given and suits only that kind.
	plainOnly, keyedOnly string
	errs                 []error
}

// An input is a topic or a pattern, and what handles its messages.
type input struct {
	topic string
	codec codec
	// start returns the handler. Whatever it spawns, it spawns through r.
	start func(r *runner) Handler
}

func define(name string, opts []Option) *definition {
	d := &definition{
		name: name, backoff: defaultBackoff, timeout: 30 * time.Second, concurrency: 32,
		subscription: pulsar.KeyShared, maxPending: 1000, version: 1,
	}
	d.check(names.CheckSubscription(d.localName()))
	for _, opt := range opts {
		opt(d)
	}
	if len(d.inputs) == 0 {
		d.failf("it has no input; give a Consumer one with Handle or Deliver, and a Keyed actor one with On")
	}
	return d
}

// localName is the name without a namespace, as in the names of subscriptions.
func (d *definition) localName() string { return d.name[strings.LastIndex(d.name, "/")+1:] }

func (d *definition) check(err error) {
	if err != nil {
		d.errs = append(d.errs, err)
	}
}

func (d *definition) failf(format string, args ...any) { d.check(fmt.Errorf(format, args...)) }

func (d *definition) err() error {
	if len(d.errs) == 0 {
		return nil
	}
	return fmt.Errorf("actor %q: %w", d.name, errors.Join(d.errs...))
}

func (d *definition) addInput(topic string, c codec, start func(*runner) Handler) {
	topic, err := canonicalInput(topic)
	if err != nil {
		d.check(err)
	}
	for _, other := range d.inputs {
		if other.topic == topic {
			d.failf("topic %s has two handlers; keep one", topic)
		}
	}
	d.inputs = append(d.inputs, input{topic, c, start})
}

// A Backoff says how often, and how soon, a failed message is tried again. A
// zero field takes its default.
type Backoff struct {
	// Min is the pause after the first failure, by default a second. Each later
	// pause is twice the last, up to Max, by default a minute.
	Min, Max time.Duration
	// Attempts counts the first run too, and is 8 by default. After the last, the
	// message goes to the dead-letter topic; with math.MaxInt there is no last.
	Attempts int
}

var defaultBackoff = Backoff{Min: time.Second, Max: time.Minute, Attempts: 8}

// pause returns how long to wait after that many failures.
func (b Backoff) pause(failures int) time.Duration {
	pause := b.Min
	for ; failures > 1; failures-- {
		if pause >= b.Max/2 {
			return b.Max
		}
		pause *= 2
	}
	return pause
}

// Retry sets how an actor retries a message whose handler fails or panics.
func Retry(b Backoff) Option {
	return func(d *definition) {
		first := cmp.Or(b.Min, min(defaultBackoff.Min, cmp.Or(b.Max, defaultBackoff.Min)))
		d.backoff = Backoff{
			Min:      first,
			Max:      cmp.Or(b.Max, max(defaultBackoff.Max, first)),
			Attempts: cmp.Or(b.Attempts, defaultBackoff.Attempts),
		}
		if first < 0 || d.backoff.Max < first || b.Attempts < 0 {
			d.failf("Retry(%+v): no field may be negative, nor Max below Min", b)
		}
	}
}

// Timeout sets how long one attempt may take, by default 30 seconds. Then the
// handler's context ends. Its key stays held until the handler returns.
func Timeout(limit time.Duration) Option {
	return func(d *definition) {
		d.timeout = limit
		if limit <= 0 {
			d.failf("Timeout(%v): it must be above 0", limit)
		}
	}
}

// Concurrency sets how many of an actor's handlers may run at once in this
// process, by default 32. Two for one key never do.
func Concurrency(n int) Option {
	return func(d *definition) {
		d.concurrency = n
		if n < 1 {
			d.failf("Concurrency(%d): it must be at least 1", n)
		}
	}
}

// FromLatest has an actor begin each input that is new to it after the topic's
// last message, and not at its first. It changes nothing for an input that the
// actor has had before, so a restart skips no message.
func FromLatest() Option { return func(d *definition) { d.fromLatest = true } }

// Use wraps every attempt of an actor in middleware, the first outermost. It
// sees a message before decoding, and may change it or the context. It sees a
// timer as a message with no topic, whose value is the timer's name.
func Use(middleware ...func(next Handler) Handler) Option {
	return func(d *definition) { d.middleware = append(d.middleware, middleware...) }
}
