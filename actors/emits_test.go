package actors_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/geminga-mq/geminga/actors"
	"github.com/geminga-mq/geminga/internal/work"
	"github.com/geminga-mq/geminga/test/rig"
)

// emitter emits, to the topic that a message names, the value that its key names.
var emitter = actors.Keyed[int]("emitter", actors.Shards(1), actors.On("in", func(_ context.Context, t *actors.Turn[int], m actors.Message[string]) error {
	values := map[string]any{"reading": reading{"a", 1}, "measurement": measurement{"C", "b", 2}, "proto": wrapperspb.String("v"), "text": "text"}
	return t.Emit(m.Value, m.Key, values[m.Key])
}))

func (f *fixture) untilHeld(key, cause string) {
	f.t.Helper()
	until(f.t, func() bool {
		return strings.Contains(rig.Get[work.Key](f.Clients, "/api/v1/keyed/public/default/emitter/state?key="+key).Cause, cause)
	})
}

func TestAnEmitNamesTheVersionOfItsSchema(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.Do("PUT", "/admin/v2/persistent/public/default/out/partitions", 2)
	raw, protos := f.read("out"), f.read("protos")
	f.run(emitter)
	for version, key := range []string{"reading", "measurement"} {
		f.send("in", key, "out")
		require.Equal(t, []byte{7: byte(version)}, take(t, raw).SchemaVersion())
	}
	seen := make(chan actors.Message[reading], 2)
	f.run(actors.Consumer("older", actors.Handle("out", record(seen))))
	require.ElementsMatch(t, []reading{{"a", 1}, {"b", 2}}, []reading{take(t, seen).Value, take(t, seen).Value})

	f.send("in", "proto", "protos")
	require.Equal(t, make([]byte, 8), take(t, protos).SchemaVersion())
	f.Consumer(pulsar.ConsumerOptions{Topic: "protos", SubscriptionName: "typed", Schema: pulsar.NewProtoNativeSchemaWithMessage(&wrapperspb.StringValue{}, nil)})

	// What a producer could not send holds its own key, and no other.
	f.Do("POST", "/admin/v2/namespaces/public/default/schemaValidationEnforced", true)
	f.send("in", "proto", "out", "text", "out", "reading", "out")
	f.untilHeld("proto", "cannot read type")
	f.untilHeld("text", "enforces its schema")
	require.Equal(t, "reading", take(t, raw).Key())
}

func TestATerminatedTopicHoldsNoOtherTopicsEmits(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.read("closed")
	open := f.read("open")
	f.Do("POST", "/admin/v2/persistent/public/default/closed/terminate", nil)
	f.run(emitter)
	for range 3 {
		f.send("in", "text", "closed", "text", "open")
		require.Equal(t, "text", string(take(t, open).Payload()))
	}
}

func (f *fixture) untilBlocked(cause string) {
	f.t.Helper()
	shows := func(path, text string) func() bool {
		return func() bool { return strings.Contains(string(rig.Get[json.RawMessage](f.Clients, path)), text) }
	}
	until(f.t, shows("/api/v1/keyed/public/default", "emitter"))
	until(f.t, shows("/api/v1/keyed/public/default/emitter", cause))
}

func TestAWaitingEmitTakesTheVersionThatItsSchemaHasWhenItLeaves(t *testing.T) {
	t.Parallel()
	f := start(t)
	const out = "/admin/v2/persistent/public/default/out"
	f.Do("PUT", out, nil)
	f.Do("POST", out+"/terminate", nil)
	f.run(emitter)
	f.send("in", "measurement", "out")
	f.untilBlocked("create it again with the same partitions and schemas")
	f.Do("DELETE", "/admin/v2/schemas/public/default/out/schema", nil)
	f.untilBlocked("no longer has the schema")
	f.Do("DELETE", out+"?force=true", nil)

	raw := f.read("out")
	for _, definition := range []string{reading{}.AvroSchema(), measurement{}.AvroSchema()} {
		f.Do("POST", "/admin/v2/schemas/public/default/out/schema", map[string]string{"type": "AVRO", "schema": definition})
	}
	require.Equal(t, []byte{7: 1}, take(t, raw).SchemaVersion())
}

func TestEmitsForAPartitionThatIsGoneSayHowToGetThemOut(t *testing.T) {
	t.Parallel()
	f := start(t)
	const out = "/admin/v2/persistent/public/default/out"
	f.Do("PUT", out+"/partitions", 2)
	f.Do("POST", out+"/terminate/partitions", nil)
	f.run(emitter)
	f.send("in", "text", "out")
	f.untilBlocked("is terminated")
	f.Do("DELETE", out+"/partitions?force=true", nil)
	f.Do("PUT", out+"/partitions", 1)
	f.untilBlocked("committed to partition 1, which is gone")
	f.Do("POST", out+"/partitions", 2)
	require.Equal(t, "text", take(t, f.read("out")).Key())
}

// nested has a name as Java gives one to a nested class.
type nested struct {
	Sensor   string `avro:"sensor"`
	Currency string `avro:"currency"`
}

func (nested) AvroSchema() string {
	return `{"type":"record","name":"Reading","namespace":"org.Outer$","fields":[
		{"name":"sensor","type":"string"},{"name":"currency","type":"string","default":"US$"}]}`
}

func TestAvroNamesMayHaveDollars(t *testing.T) {
	t.Parallel()
	f := start(t)
	// Python gives a required number the default null.
	written := `{"type":"record","name":"Reading","namespace":"org.Outer$","fields":[
		{"name":"this$0","type":"long","default":null},{"name":"sensor","type":"string"}]}`
	schema := &pulsar.BytesSchema{SchemaInfo: pulsar.SchemaInfo{Type: pulsar.AVRO, Schema: written}}
	_, err := f.Producer(pulsar.ProducerOptions{Topic: "in", Schema: schema}).Send(t.Context(), &pulsar.ProducerMessage{Payload: []byte("\x06\x02a")})
	require.NoError(t, err)
	seen := make(chan actors.Message[nested], 1)
	f.run(actors.Consumer("c", actors.Handle("in", record(seen))))
	require.Equal(t, nested{"a", "US$"}, take(t, seen).Value)
}

func TestFromLatestSkipsOnlyWhatCameBeforeTheFirstRun(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.read("in")
	f.send("in", "k", "before")
	plain, keyed := make(chan actors.Message[string], 8), make(chan actors.Message[string], 8)
	both := []actors.Actor{
		actors.Consumer("plain", actors.FromLatest(), actors.Handle("in", record(plain))),
		actors.Keyed[int]("keyed", actors.FromLatest(), actors.On("in", func(ctx context.Context, _ *actors.Turn[int], m actors.Message[string]) error {
			return record(keyed)(ctx, m)
		})),
	}
	drain := f.run(both...)
	until(t, func() bool { return len(f.subscriptions("in")) == 3 })
	drain()
	f.send("in", "k", "between")
	f.run(both...)
	require.Equal(t, []string{"between", "between"}, []string{take(t, plain).Value, take(t, keyed).Value})

	require.ErrorContains(t, f.sys.Run(t.Context(), actors.Consumer("c", actors.FromLatest(), actors.Handle("^in.*", record(plain)))), "name the topics")
}
