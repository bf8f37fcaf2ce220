package schema_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/schema"
)

func historyOf(definitions ...*schema.Definition) (h schema.History) {
	for i, d := range definitions {
		h = append(h, schema.Version{Schema: d.Schema, Number: schema.Number(i), Fingerprint: d.Fingerprint})
	}
	return h
}

func TestARefusalNamesTheFieldAtFault(t *testing.T) {
	in := func(fields ...string) schema.Schema {
		lines := `{"type":"array","items":["null",` + record("Line", fields...) + `]}`
		return avroOf(record("Order", field("id", `"int"`), field("lines", `{"type":"map","values":`+lines+`}`)))
	}
	enum := func(symbols string) string {
		return field("unit", `{"type":"enum","name":"U","symbols":[`+symbols+`]}`)
	}
	list := func(typ string) schema.Schema {
		return avroOf(record("Node", field("next", `["null","Node"]`), field("value", typ)))
	}
	price := field("price", `"long"`)
	for _, c := range []struct {
		old, next schema.Schema
		cause     string
	}{
		{in(price), in(field("price", `"string"`)), `the schema cannot read data of version 0: field "lines.price": reader schema string not compatible with writer schema long`},
		{in(price), in(field("price", `"double"`)), `version 0 cannot read data of the schema: field "lines.price"`},
		{in(price), in(price, field("tax", `"long"`)), `the schema cannot read data of version 0: field "lines.tax" has no default`},
		{in(price), in(), `version 0 cannot read data of the schema: field "lines.price" has no default`},
		{in(enum(`"KG","LB"`)), in(enum(`"KG"`)), `field "lines.unit": reader U is missing symbol LB`},
		{list(`"int"`), list(`"string"`), `version 0: field "value": reader schema string`},
		{avroOf(record("A")), avroOf(record("B", price)), `field "price" has no default`},
		{in(enum(`"KG"`)), in(strings.Replace(enum(`"KG"`), `"U"`, `"V"`, 1)), `field "lines.unit": reader schema V and writer schema U`},
		{avroOf(`"string"`), schema.Schema{Type: schema.String}, "type STRING cannot read type AVRO"},
		{schema.Schema{Type: schema.String}, schema.Schema{Type: schema.String, Data: []byte("x")}, "the definitions differ"},
		{native("google.protobuf.Type", false), native("google.protobuf.Enum", false), "message google.protobuf.Enum cannot read message google.protobuf.Type"},
		{pairOf(record("R"), "INLINE"), pairOf(record("R", price), "INLINE"), `in the value, field "price" has no default`},
		{pairOf(record("R"), "INLINE"), pairOf(record("R"), "SEPARATED"), "one has the key INLINE"},
	} {
		h, next := historyOf(parse(t, c.old)), parse(t, c.next)
		require.ErrorIs(t, h.Admit(next, schema.Full), fault.IncompatibleSchema)
		require.ErrorContains(t, h.Admit(next, schema.Full), c.cause)
		require.NoError(t, h.Admit(next, schema.AlwaysCompatible))
	}
}

func TestAnAliasRenamesAField(t *testing.T) {
	h := historyOf(parse(t, avroOf(record("R", field("old", `"int"`)))))
	renamed := parse(t, avroOf(record("R", `{"name":"new","aliases":["old"],"type":"int"}`)))
	require.NoError(t, h.Admit(renamed, schema.Backward))
	require.Error(t, h.Admit(renamed, schema.Forward))
}

func TestRecordsAreReadByTheirFieldsAlone(t *testing.T) {
	id := field("id", `"int"`)
	for name, shape := range map[string]func(name string) string{
		"root":     func(name string) string { return record(name, id) },
		"nullable": func(name string) string { return record("R", field("f", `["null",`+record(name, id)+`]`)) },
		"item": func(name string) string {
			return record("R", field("f", `{"type":"array","items":`+record(name, id)+`}`))
		},
		"recursive": func(name string) string { return record(name, field("next", `["null","`+name+`"]`)) },
		"branch":    func(name string) string { return `["int",` + record(name, id) + `]` },
	} {
		for _, names := range [][2]string{{"V1", "V2"}, {"shop.Outer$V1", "shop.Größe"}, {"V1", "shop.V2"}} {
			h := historyOf(parse(t, avroOf(shape(names[0]))))
			require.NoError(t, h.Admit(parse(t, avroOf(shape(names[1]))), schema.Full), "%s, %s", name, names)
		}
	}
}

// A flat record is the model of a schema. Each type can be read as a later one.
type flat map[string]flatField

type flatField struct {
	width      int
	hasDefault bool
}

var widening = []string{`"int"`, `"long"`, `"double"`}

func (f flat) reads(writer flat) bool {
	for name, mine := range f {
		if theirs, ok := writer[name]; ok && theirs.width > mine.width || !ok && !mine.hasDefault {
			return false
		}
	}
	return true
}

func (f flat) schema() schema.Schema {
	var fields []string
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if typ := widening[f[name].width]; f[name].hasDefault {
			fields = append(fields, optional(name, typ, "0"))
		} else {
			fields = append(fields, field(name, typ))
		}
	}
	return avroOf(record("R", fields...))
}

func TestStrategiesAgreeWithAModel(t *testing.T) {
	flats := rapid.MapOfN(rapid.SampledFrom([]string{"a", "b"}), rapid.Custom(func(t *rapid.T) flatField {
		return flatField{rapid.IntRange(0, 2).Draw(t, "width"), rapid.Bool().Draw(t, "default")}
	}), 0, 2)
	rapid.Check(t, func(t *rapid.T) {
		versions, next := rapid.SliceOfN(flats, 0, 3).Draw(t, "history"), flat(flats.Draw(t, "next"))
		var definitions []*schema.Definition
		back, forth, allBack, allForth := true, true, true, true
		for _, v := range versions {
			definitions = append(definitions, parse(t, flat(v).schema()))
			back, forth = next.reads(v), flat(v).reads(next)
			allBack, allForth = allBack && back, allForth && forth
		}
		h, d := historyOf(definitions...), parse(t, next.schema())
		for strategy, want := range map[schema.Strategy]struct{ writer, reader bool }{
			schema.AlwaysCompatible: {true, true}, schema.AlwaysIncompatible: {len(h) == 0, back},
			schema.Backward: {back, back}, schema.BackwardTransitive: {allBack, allBack},
			schema.Forward: {forth, back}, schema.ForwardTransitive: {allForth, back},
			schema.Full: {back && forth, back}, schema.FullTransitive: {allBack && allForth, allBack},
		} {
			require.Equal(t, want.writer, h.Admit(d, strategy) == nil, "a producer under %s", strategy)
			require.Equal(t, want.reader, h.AdmitReader(d, strategy) == nil, "a consumer under %s", strategy)
		}
	})
}
