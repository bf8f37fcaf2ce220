package actors_test

import (
	"context"
	"errors"
	"net/http"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/geminga-mq/geminga"
	"github.com/geminga-mq/geminga/actors"
	"github.com/geminga-mq/geminga/test/rig"
)

// measurement is a later reading. Its new field is not the last, so bytes of the
// one are not those of the other.
type measurement struct {
	Unit   string `avro:"unit"`
	Sensor string `avro:"sensor"`
	Value  int64  `avro:"value"`
}

func (measurement) AvroSchema() string {
	return `{"type":"record","name":"Reading","fields":[{"name":"unit","type":"string","default":"K"},
		{"name":"sensor","type":"string"},{"name":"value","type":"long"}]}`
}

func TestAvroIsReadByTheSchemaThatWroteIt(t *testing.T) {
	t.Parallel()
	const topic = "in put+1"
	older, newer := make(chan actors.Message[reading], 2), make(chan actors.Message[measurement], 2)
	keyed := func(name string, to chan<- actors.Message[measurement]) *actors.KeyedActor[int] {
		return actors.Keyed[int](name, actors.On(topic, func(ctx context.Context, _ *actors.Turn[int], m actors.Message[measurement]) error {
			return record(to)(ctx, m)
		}))
	}
	worked, hosted := make(chan actors.Message[measurement], 2), make(chan actors.Message[measurement], 2)

	f := startOnDisk(t, geminga.Host(keyed("hosted", hosted)))
	require.NoError(t, actors.NewProducer[reading](f.sys, topic).Send(t.Context(), "k", reading{"a", 1}))
	require.NoError(t, actors.NewProducer[measurement](f.sys, topic).Send(t.Context(), "k", measurement{"C", "b", 2}))
	f.run(actors.Consumer("older", actors.Handle(topic, record(older))), actors.Consumer("newer", actors.Handle(topic, record(newer))), keyed("worked", worked))

	require.Equal(t, []reading{{"a", 1}, {"b", 2}}, []reading{take(t, older).Value, take(t, older).Value})
	for _, seen := range []chan actors.Message[measurement]{newer, worked, hosted} {
		require.Equal(t, []measurement{{"K", "a", 1}, {"C", "b", 2}}, []measurement{take(t, seen).Value, take(t, seen).Value})
	}
}

func TestSchemasAreRegisteredAndChecked(t *testing.T) {
	t.Parallel()
	f := start(t)
	type schema struct{ Type string }
	require.NoError(t, actors.NewProducer[*wrapperspb.StringValue](f.sys, "proto").Send(t.Context(), "k", wrapperspb.String("v")))
	require.Equal(t, "PROTOBUF_NATIVE", rig.Get[schema](f.Clients, "/admin/v2/schemas/public/default/proto/schema").Type)

	seen := make(chan actors.Message[reading], 1)
	require.ErrorContains(t, f.sys.Run(t.Context(), actors.Consumer("c", actors.Handle("proto", record(seen)))), "IncompatibleSchema")
	require.ErrorContains(t, actors.NewProducer[reading](f.sys, "proto").Send(t.Context(), "k", reading{}), "IncompatibleSchema")
	require.ErrorContains(t, f.connect(actors.WithAdminURL("")).Run(t.Context(), actors.Consumer("c", actors.Handle("bare", record(seen)))), "WithAdminURL")

	// Dead letters leave a topic without a schema.
	_, err := f.Producer(pulsar.ProducerOptions{Topic: "bare"}).Send(t.Context(), &pulsar.ProducerMessage{Payload: []byte("\x02a\x06")})
	require.NoError(t, err)
	f.run(actors.Consumer("c", actors.Handle("bare", record(seen))))
	require.Equal(t, reading{"a", 3}, take(t, seen).Value)
}

func TestARedrivenAvroMessageIsReadByTheSchemaThatWroteIt(t *testing.T) {
	t.Parallel()
	for _, keyed := range []bool{false, true} {
		f := start(t)
		seen := make(chan reading, 2)
		handle := func(_ context.Context, m actors.Message[reading]) error {
			if seen <- m.Value; m.Properties["DLQ_CAUSE"] == "" {
				return actors.Permanent(errors.New("not yet"))
			}
			return nil
		}
		a := actors.Consumer("a", actors.Handle("in", handle))
		if keyed {
			a = actors.Keyed[int]("a", actors.On("in", func(ctx context.Context, _ *actors.Turn[int], m actors.Message[reading]) error { return handle(ctx, m) }))
		}
		require.NoError(t, actors.NewProducer[measurement](f.sys, "in").Send(t.Context(), "k", measurement{"C", "b", 2}))
		f.run(a)
		take(t, f.read("in-a-DLQ"))
		f.Do(http.MethodPost, "/api/v1/dlq/redrive", map[string]string{"topic": "in-a-DLQ"})
		require.Equal(t, []reading{{"b", 2}, {"b", 2}}, []reading{take(t, seen), take(t, seen)})
	}
}
