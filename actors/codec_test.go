package actors_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/geminga-mq/geminga/actors"
	"github.com/geminga-mq/geminga/actors/actortest"
)

type reading struct {
	Sensor string `avro:"sensor"`
	Value  int64  `avro:"value"`
}

func (reading) AvroSchema() string {
	return `{"type":"record","name":"Reading","fields":[{"name":"sensor","type":"string"},{"name":"value","type":"long"}]}`
}

// roundTrip checks a value's bytes on the wire, and returns it as a handler got it.
func roundTrip[T any](f *fixture, topic string, value T, payload string) T {
	seen := make(chan actors.Message[T], 1)
	f.run(actors.Consumer("c", actors.Handle(topic, record(seen))))
	when := time.UnixMilli(1234)
	require.NoError(f.t, actors.NewProducer[T](f.sys, topic).SendMessages(f.t.Context(),
		actors.Message[T]{Value: value, EventTime: when, Properties: map[string]string{"a": "b"}}))
	require.Equal(f.t, payload, string(take(f.t, f.read(topic)).Payload()))
	m := take(f.t, seen)
	require.Equal(f.t, when, m.EventTime)
	require.Equal(f.t, map[string]string{"a": "b"}, m.Properties)
	return m.Value
}

func TestATypeChoosesItsEncoding(t *testing.T) {
	t.Parallel()
	f := start(t)
	require.Equal(t, []byte{0, 255}, roundTrip(f, "bytes", []byte{0, 255}, "\x00\xff"))
	require.Equal(t, "héllo", roundTrip(f, "text", "héllo", "héllo"))
	require.Equal(t, tally{1, 2}, roundTrip(f, "json", tally{1, 2}, `{"Count":1,"Sum":2}`))
	require.Equal(t, "hi", roundTrip(f, "protobuf", wrapperspb.String("hi"), "\x0a\x02hi").GetValue())
	require.Equal(t, reading{"a", 3}, roundTrip(f, "avro", reading{"a", 3}, "\x02a\x06"))
	require.Equal(t, &reading{"a", 3}, roundTrip(f, "avro-pointer", &reading{"a", 3}, "\x02a\x06"))
}

func TestAPayloadCutShortIsADeadLetter(t *testing.T) {
	h := actortest.New(t, actors.Consumer("c",
		actors.Handle("avro", record(make(chan actors.Message[reading], 1))),
		actors.Handle("protobuf", record(make(chan actors.Message[*wrapperspb.StringValue], 1)))))
	for topic, payload := range map[string]string{"avro": "\x02a", "protobuf": "\x0a\x02h"} {
		h.Send(topic, "k", payload)
		require.Equal(t, []string{payload}, actortest.Values[string](h, topic+"-c-DLQ"))
	}
}

func TestStateOfAProtobufType(t *testing.T) {
	a := actors.Keyed[*wrapperspb.Int64Value]("a", actors.On("in", func(_ context.Context, t *actors.Turn[*wrapperspb.Int64Value], m actors.Message[int64]) error {
		t.State.Value += m.Value
		return nil
	}))
	h := actortest.New(t, a)
	for _, step := range [][2]int64{{2, 2}, {-2, 0}, {3, 3}} { // 0 is stored as no bytes.
		h.Send("in", "k", step[0])
		state, found := actortest.State(h, a, "k")
		require.True(t, found)
		require.Equal(t, step[1], state.Value)
	}
}

func TestAnAvroFieldMayBeAsLongAsItsMessage(t *testing.T) {
	seen := make(chan actors.Message[*reading], 1)
	h := actortest.New(t, actors.Consumer("c", actors.Handle("in", record(seen))))
	h.Send("in", "k", reading{strings.Repeat("x", 2<<20), 3})
	require.Len(t, seen, 1)
	got := (<-seen).Value
	require.Equal(t, []int{2 << 20, 3}, []int{len(got.Sensor), int(got.Value)})
}
