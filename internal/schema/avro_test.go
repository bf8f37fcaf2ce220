package schema_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/schema"
)

func TestNamesMayHaveJavasDollar(t *testing.T) {
	nested := func(fields string) *schema.Definition {
		return parse(t, avroOf(`{"type":"record","name":"In","namespace":"com.x.Outer$","fields":[`+fields+`]}`))
	}
	fields := field("a$", `{"type":"enum","name":"Outer$E","symbols":["A$"],"default":"A$"}`) + "," +
		optional("next", `["null","com.x.Outer$.In"]`, "null") + "," + field("b", `{"type":"array","items":"Outer$E"}`)
	old := nested(fields)
	text, err := old.Decode([]byte{0, 0, 0})
	require.NoError(t, err)
	require.JSONEq(t, `{"a$":"A$","next":null,"b":[]}`, string(text))
	require.NoError(t, historyOf(old).Admit(nested(fields+","+optional("c", `"Outer$E"`, `"A$"`)), schema.Full))
	require.ErrorContains(t, historyOf(old).Admit(nested(fields+","+field("c$", `"int"`)), schema.Full), `field "c$" has no default`)
}

func TestDecimalsMustMatchInPrecisionAndScale(t *testing.T) {
	for _, shape := range []string{
		`{"type":"bytes",%s}`, `{"type":"fixed","name":"F","size":8,%s}`, `["null",{"type":"bytes",%s}]`, `{"type":"map","values":{"type":"bytes",%s}}`,
	} {
		priced := func(precision, scale int, more string) *schema.Definition {
			price := fmt.Sprintf(shape, fmt.Sprintf(`"logicalType":"decimal","precision":%d,"scale":%d`, precision, scale))
			return parse(t, avroOf(record("R", optional(more, `["null","R"]`, "null"), field("line", record("L", field("price", price))))))
		}
		history := historyOf(priced(9, 2, "next"))
		require.NoError(t, history.Admit(priced(9, 2, "other"), schema.Full), shape)
		require.ErrorContains(t, history.Admit(priced(9, 4, "next"), schema.Full), `field "line.price": decimal(9,4) cannot read decimal(9,2)`, shape)
		require.ErrorContains(t, history.Admit(priced(10, 2, "next"), schema.Full), "precision and scale must match", shape)
	}
}

func admit(t *testing.T, old, next string) error {
	t.Helper()
	d, err := schema.Parse(schema.Schema{Type: schema.Avro, Data: []byte(next)})
	require.NoError(t, err)
	return schema.History{{Schema: schema.Schema{Type: schema.Avro, Data: []byte(old)}}}.Admit(d, schema.Full)
}

func TestRecordsThatAUnionChoosesAmongMustKeepTheirNames(t *testing.T) {
	id := field("id", `"long"`)
	event := func(kinds ...string) string {
		branches := []string{`"null"`}
		for _, kind := range kinds {
			branches = append(branches, record(kind, id))
		}
		return record("Event", field("body", "["+strings.Join(branches, ",")+"]"))
	}
	require.NoError(t, admit(t, event("Paid"), event("Payment")))
	require.NoError(t, admit(t, event("Paid", "Refunded"), event("Refunded", "Paid")))
	require.ErrorContains(t, admit(t, event("Paid"), event("Paid", "Refunded")), `field "body"`)
	require.ErrorContains(t, admit(t, event("Paid", "Held"), event("Refunded", "Held")), `field "body"`)

	home, work := record("Home", id), record("Work", id)
	reader := record("E", field("a", home), field("b", `["Home",`+work+`]`))
	_, err := typeOf(t, reader).ReaderOf(record("E", field("a", work), field("b", `["Work"]`)))
	require.ErrorContains(t, err, "keep the record's name")
}

func TestRingsOfRecordsCannotExhaustACheck(t *testing.T) {
	// Two rings whose lengths have no common divisor pair each record with each other.
	ring := func(name string, length int, more ...string) string {
		var members []string
		last := `"top.R"`
		for i := range length - 1 {
			members = append(members, record(fmt.Sprintf(name, i), append([]string{field("next", last)}, more...)...))
			last = strconv.Quote(fmt.Sprintf(name, i))
		}
		declared := optional(fmt.Sprint("of", length), `["null",`+strings.Join(members, ",")+`]`, "null")
		return record("top.R", append([]string{declared, field("next", last)}, more...)...)
	}
	require.NoError(t, admit(t, ring("a.A%d", 20), ring("b.B%d", 19)))
	require.ErrorContains(t, admit(t, ring("a.A%d", 250), ring("b.B%d", 249)), "limit of 50000")
	require.ErrorContains(t, admit(t, ring("a%d.R", 250, field("a", `"int"`)), ring("b%d.R", 249, field("b", `"int"`))), "limit of 50000")
}
