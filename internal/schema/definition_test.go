package schema_test

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/sourcecontextpb"
	"google.golang.org/protobuf/types/known/typepb"

	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/schema"
)

func avroOf(text string) schema.Schema { return schema.Schema{Type: schema.Avro, Data: []byte(text)} }

func record(name string, fields ...string) string {
	return fmt.Sprintf(`{"type":"record","name":%q,"fields":[%s]}`, name, strings.Join(fields, ","))
}

func field(name, typ string) string { return fmt.Sprintf(`{"name":%q,"type":%s}`, name, typ) }

func optional(name, typ, value string) string {
	return fmt.Sprintf(`{"name":%q,"type":%s,"default":%s}`, name, typ, value)
}

func halves(key, value string) []byte {
	data := append(binary.BigEndian.AppendUint32(nil, uint32(len(key))), key...)
	return append(binary.BigEndian.AppendUint32(data, uint32(len(value))), value...)
}

// pairOf has a string for its key.
func pairOf(value, encoding string) schema.Schema {
	return schema.Schema{Type: schema.KeyValue, Data: halves("", value), Properties: map[string]string{
		"key.schema.type": "STRING", "value.schema.type": "AVRO", "kv.encoding.type": encoding,
	}}
}

func native(root string, backwards bool) schema.Schema {
	set := &descriptorpb.FileDescriptorSet{File: []*descriptorpb.FileDescriptorProto{
		protodesc.ToFileDescriptorProto(typepb.File_google_protobuf_type_proto),
		protodesc.ToFileDescriptorProto(anypb.File_google_protobuf_any_proto),
		protodesc.ToFileDescriptorProto(sourcecontextpb.File_google_protobuf_source_context_proto),
	}}
	if backwards {
		slices.Reverse(set.File)
	}
	files, _ := proto.Marshal(set)
	data, _ := json.Marshal(map[string]any{"fileDescriptorSet": files, "rootMessageTypeName": root})
	return schema.Schema{Type: schema.ProtobufNative, Data: data}
}

func parse(t require.TestingT, s schema.Schema) *schema.Definition {
	d, err := schema.Parse(s)
	require.NoError(t, err)
	return d
}

func numbered(count int, item func(name string) string) []string {
	list := make([]string, count)
	for i := range list {
		list[i] = item(fmt.Sprint("n", i))
	}
	return list
}

// doubling is a record whose smallest value has two to the power of levels parts.
func doubling(levels int) string {
	fields := []string{field("f0", record("R0"))}
	for i := 1; i <= levels; i++ {
		below := fmt.Sprintf(`"R%d"`, i-1)
		fields = append(fields, field(fmt.Sprint("f", i), record(fmt.Sprint("R", i), field("a", below), field("b", below))))
	}
	return record("Top", fields...)
}

func TestAnInvalidSchemaIsRefusedWithItsCause(t *testing.T) {
	nested := strings.Repeat(`{"type":"array","items":`, schema.MaxDepth+1) + `"int"` + strings.Repeat("}", schema.MaxDepth+1)
	symbols := strings.Join(numbered(schema.MaxMembers+1, func(name string) string { return `"` + name + `"` }), ",")
	parse(t, avroOf(record("Known")))
	for cause, s := range map[string]schema.Schema{
		"type 77 is unknown":            {Type: 77},
		"and the limit is 262144":       {Type: schema.String, Properties: map[string]string{"a": strings.Repeat("x", schema.MaxSize)}},
		"must be an Avro schema":        avroOf(`{"type":`),
		"unknown type: Known":           avroOf(record("A", field("a", `"Known"`))),
		"duplicate field name":          avroOf(record("A", field("a", `"int"`), field("a", `"int"`))),
		"deeper than the limit of 128":  avroOf(nested),
		"limit of 10000 fields":         avroOf(`{"type":"enum","name":"E","symbols":[` + symbols + `]}`),
		"a union has 257 branches":      avroOf("[" + strings.Join(numbered(257, func(name string) string { return record(name) }), ",") + "]"),
		"its defaults hold themselves":  avroOf(record("A", optional("a", `"A"`, "{}"))),
		"or are too large":              avroOf(record("A", optional("a", doubling(60), "{}"))),
		"defaults hold themselves, or":  avroOf(record("A", optional("a", `{"type":"fixed","name":"F","size":9000000000}`, `""`))),
		`attribute "Default" as`:        avroOf(record("A", `{"name":"a","type":"A","Default":{}}`)),
		"want JSON with a":              {Type: schema.ProtobufNative, Data: []byte("message A {}")},
		`has no message "A"`:            native("A", false),
		"is not a key and a value":      {Type: schema.KeyValue, Data: []byte{0, 0, 0, 9}},
		"in its value, the schema is":   pairOf("{", "INLINE"),
		"KEY_VALUE too, and those do n": {Type: schema.KeyValue, Data: halves("", ""), Properties: map[string]string{"key.schema.type": "KEY_VALUE"}},
	} {
		_, err := schema.Parse(s)
		require.ErrorIs(t, err, fault.InvalidSchema, cause)
		require.ErrorContains(t, err, cause)
	}
}

func TestADefaultNeedNotFitItsType(t *testing.T) {
	for _, typ := range []string{
		`"int"`, `"long"`, `"float"`, `"double"`, `"boolean"`, `"string"`, `"bytes"`, `"null"`, `["string","null"]`,
		`{"type":"array","items":"int"}`, `{"type":"map","values":"int"}`, `{"type":"fixed","name":"F","size":4}`,
		`{"type":"enum","name":"E","symbols":["A"]}`, record("In", field("a", `"int"`), optional("b", `["null","In"]`, "7")),
	} {
		old, grown := parse(t, avroOf(record("R"))), parse(t, avroOf(record("R", optional("f", typ, "null"))))
		require.NoError(t, historyOf(old).Admit(grown, schema.Full), typ)
	}
}

func TestFingerprints(t *testing.T) {
	plain := avroOf(`{"type":"record","name":"shop.Order","fields":[{"name":"id","type":"int","default":1}]}`)
	for _, c := range []struct {
		a, b schema.Schema
		same bool
	}{
		{plain, avroOf(`{"fields": [{"default": 1, "doc": "Its id.", "type": {"type": "int"}, "name": "id"}],
			"namespace": "shop", "name": "Order", "type": "record"}`), true},
		{plain, schema.Schema{Type: schema.Avro, Data: plain.Data, Properties: map[string]string{"owner": "shop"}}, true},
		{plain, schema.Schema{Type: schema.JSON, Data: plain.Data}, false},
		{plain, avroOf(record("shop.Order", optional("id", `"int"`, "2"))), false},
		{plain, avroOf(record("shop.Order", field("id", `"int"`))), false},
		{native("google.protobuf.Type", false), native("google.protobuf.Type", true), true},
		{native("google.protobuf.Type", false), native("google.protobuf.Enum", false), false},
		{pairOf(`"int"`, "INLINE"), pairOf(`{"type": "int"}`, "INLINE"), true},
		{pairOf(`"int"`, "INLINE"), pairOf(`"int"`, "SEPARATED"), false},
		{schema.Schema{Type: schema.Int32}, schema.Schema{Type: schema.Int64}, false},
	} {
		require.Equal(t, c.same, parse(t, c.a).Fingerprint == parse(t, c.b).Fingerprint, "%s and %s", c.a.Data, c.b.Data)
	}
}

func TestAKeyValueHasItsOwnTextInTheAdminAPI(t *testing.T) {
	pair := pairOf(record("R"), "INLINE")
	require.JSONEq(t, `{"key":"","value":`+record("R")+`}`, pair.Text())
	again, err := schema.FromText("KEY_VALUE", pair.Text(), pair.Properties)
	require.NoError(t, err)
	require.Equal(t, pair, again)
}

func TestATypeThatIsNotImportedIsJudgedAlikeEachTime(t *testing.T) {
	user := &descriptorpb.FileDescriptorProto{Name: new("a.proto"), MessageType: []*descriptorpb.DescriptorProto{{
		Name: new("A"),
		Field: []*descriptorpb.FieldDescriptorProto{{
			Name: new("b"), Number: new(int32(1)), TypeName: new(".B"), Type: descriptorpb.FieldDescriptorProto_TYPE_MESSAGE.Enum(),
		}},
	}}}
	used := &descriptorpb.FileDescriptorProto{Name: new("b.proto"), MessageType: []*descriptorpb.DescriptorProto{{Name: new("B")}}}
	files, err := proto.Marshal(&descriptorpb.FileDescriptorSet{File: []*descriptorpb.FileDescriptorProto{used, user}})
	require.NoError(t, err)
	data, err := json.Marshal(map[string]any{"fileDescriptorSet": files, "rootMessageTypeName": "A"})
	require.NoError(t, err)
	for range 100 {
		parse(t, schema.Schema{Type: schema.ProtobufNative, Data: data})
	}
}

func FuzzParseAndDecode(f *testing.F) {
	f.Add(int32(schema.Avro), []byte(order), []byte{2, 2, 'a', 0, 0, 0})
	f.Add(int32(schema.Avro), []byte(record("A", optional("a", `["null","A"]`, "null"), optional("b", "[]", "1"))), []byte{2, 2, 0})
	f.Add(int32(schema.Avro), []byte(`{"type":"fixed","name":"F","size":-1}`), []byte{})
	f.Add(int32(schema.KeyValue), halves("", ""), halves("k", "v"))
	f.Add(int32(schema.ProtobufNative), native("google.protobuf.Type", false).Data, []byte{10, 1, 'a'})
	f.Add(int32(schema.Instant), []byte{}, make([]byte, 12))
	other := historyOf(parse(f, avroOf(order)))
	f.Fuzz(func(t *testing.T, typ int32, data, payload []byte) {
		d, err := schema.Parse(schema.Schema{Type: schema.Type(typ), Data: data})
		if err != nil {
			require.ErrorIs(t, err, fault.InvalidSchema)
			return
		}
		require.Equal(t, d.Fingerprint, parse(t, d.Schema).Fingerprint)
		if err := other.Admit(d, schema.Full); err != nil {
			require.ErrorIs(t, err, fault.IncompatibleSchema)
		}
		if text, err := d.Decode(payload); err == nil && d.Type > schema.JSON {
			require.True(t, json.Valid(text), "%q", text)
		}
	})
}
