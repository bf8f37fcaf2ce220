package actors

import (
	"context"
	"log/slog"
	"reflect"
	"regexp"
	"slices"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/geminga-mq/geminga/actors/internal/hook"
	"github.com/geminga-mq/geminga/internal/work"
)

func init() {
	hook.Open, hook.Connect, hook.Encode = openPlayer, connectBroker, encode
	hook.Decode = func(data []byte, target any) error {
		c, err := codecOf(reflect.TypeOf(target).Elem())
		if err != nil {
			return err
		}
		return c.decode(data, target)
	}
}

// defaultMaxMessage is a node's default for broker.max_message_size.
const defaultMaxMessage = 5 << 20

func openPlayer(a any, now func() time.Time, log *slog.Logger) (hook.Player, error) {
	d := a.(Actor).definition()
	if err := d.err(); err != nil {
		return hook.Player{}, err
	}
	r, err := newRunner(d, newSettings(WithLogger(log), WithRegisterer(prometheus.NewRegistry())), nil)
	if err != nil {
		return hook.Player{}, err
	}
	p := hook.Player{
		Name: d.name, Keyed: d.state != nil, FromLatest: d.fromLatest, Close: r.close,
		Reads: func(topic string) bool { return d.inputFor(topic) >= 0 },
		Play:  r.playPlain,
	}
	if p.Keyed {
		keyed := newPlayer(r, now)
		p.Play = func(ctx context.Context, turn *work.Turn) *work.Result {
			return keyed.play(ctx, turn, defaultMaxMessage, nil)
		}
	}
	return p, nil
}

// inputFor matches as the Pulsar client would, and returns -1 for none.
func (d *definition) inputFor(topic string) int {
	return slices.IndexFunc(d.inputs, func(in input) bool {
		if isPattern(in.topic) {
			return regexp.MustCompile(in.topic).MatchString(topic) && !holdsDeadLetters(topic, d.name)
		}
		return in.topic == topic
	})
}

func (r *runner) playPlain(ctx context.Context, turn *work.Turn) *work.Result {
	received := turn.Messages[0]
	m := r.messageOf(received, int(turn.Failures)+1)
	if v := r.attempt(ctx, r.handlers[r.inputFor(m.Topic)], m); v.err != nil {
		return &work.Result{Failure: r.failureOf(v, m, received.Id)}
	}
	return &work.Result{Done: 1}
}

func connectBroker(b hook.Broker) any {
	return &System{
		get: b.Get,
		send: func(_ context.Context, to outletKey, messages []*pulsar.ProducerMessage) error {
			for _, m := range messages {
				emit := &work.Emit{Topic: to.topic, Key: m.Key, Payload: m.Payload, Properties: m.Properties, EventTime: millisOf(m.EventTime)}
				if err := b.Publish(emit); err != nil {
					return err
				}
			}
			return nil
		},
	}
}
