package schema_test

import (
	"bytes"
	"encoding/binary"
	"math"
	"testing"

	"github.com/hamba/avro/v2"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/schema"
)

type tree struct {
	Labels []string         `avro:"labels"`
	Sizes  map[string]int64 `avro:"sizes"`
	Next   *tree            `avro:"next"`
}

var treeFields = []string{
	field("labels", `{"type":"array","items":"string"}`), field("sizes", `{"type":"map","values":"long"}`), field("next", `["null","Tree"]`),
}

func typeOf(t testing.TB, text string) *schema.AvroType {
	t.Helper()
	typ, err := schema.ParseAvroType(text)
	require.NoError(t, err)
	return typ
}

func TestATypeReadsRecordsOfOtherNames(t *testing.T) {
	type line struct {
		Price int64 `avro:"price"`
	}
	var order struct {
		Line *line `avro:"line"`
	}
	written := record("py.OrderV1", field("id", `"int"`), field("line", `["null",`+record("Item", field("price", `"int"`))+`]`))
	reader, err := typeOf(t, record("shop.Order", field("line", `["null",`+record("Line", field("price", `"long"`))+`]`))).ReaderOf(written)
	require.NoError(t, err)
	require.NoError(t, reader.Read([]byte{2, 2, 14}, &order))
	require.Equal(t, &line{7}, order.Line)
}

func TestARecursiveTypeReadsOnlyItsOwnSchema(t *testing.T) {
	text := record("Tree", treeFields...)
	typ, sent := typeOf(t, text), tree{Labels: []string{"a"}, Sizes: map[string]int64{"b": 1}, Next: &tree{Labels: []string{}, Sizes: map[string]int64{}}}
	payload, err := avro.Marshal(typ.Schema(), sent)
	require.NoError(t, err)
	reader, err := typ.ReaderOf(text)
	require.NoError(t, err)
	var got tree
	require.NoError(t, reader.Read(payload, &got))
	require.Equal(t, sent, got)

	_, err = typ.ReaderOf(record("Tree", append(treeFields[:3:3], field("more", `"int"`))...))
	require.ErrorContains(t, err, "holds itself")
}

func TestAPayloadCannotExhaustMemoryOrStack(t *testing.T) {
	trees := typeOf(t, record("Tree", treeFields...)).Reader()
	require.ErrorContains(t, trees.Read(binary.AppendVarint(nil, 1<<40), new(tree)), "EOF")
	require.ErrorContains(t, trees.Read(binary.AppendVarint(nil, math.MinInt64), new(tree)), "EOF")
	require.ErrorContains(t, trees.Read([]byte{1, 20, 0, 0, 0, 0}, new(tree)), "wrong count or size")
	require.ErrorContains(t, trees.Read(bytes.Repeat([]byte{0, 0, 2}, 1<<20), new(tree)), "nests deeper")
	empties := typeOf(t, `{"type":"array","items":`+record("Empty")+`}`).Reader()
	require.ErrorContains(t, empties.Read(binary.AppendVarint(nil, 1<<40), new([]struct{})), "values for each byte")
}

func FuzzAvroReader(f *testing.F) {
	typ := typeOf(f, record("Tree", treeFields...))
	f.Add([]byte{1, 4, 2, 'a', 0, 2, 2, 'b', 2, 0, 2, 0, 0, 0})
	f.Fuzz(func(t *testing.T, payload []byte) {
		var first, second tree
		if typ.Reader().Read(payload, &first) != nil {
			return
		}
		again, err := avro.Marshal(typ.Schema(), first)
		require.NoError(t, err)
		require.NoError(t, typ.Reader().Read(again, &second))
		require.Equal(t, first, second)
	})
}
