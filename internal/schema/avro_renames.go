package schema

import (
	"slices"
	"strings"

	"github.com/hamba/avro/v2"
)

// renames hold, by the short name of a reader's record, the full names of the writer's
// records that it is to read, and that are called otherwise.
//
// Clients name a record after its class, and Pulsar lets one record read another by
// their fields alone. The library needs an alias for that.
type renames map[string][]string

// facing returns f with the aliases that it needs to read writer.
func (f avroFormat) facing(writer avro.Schema) (_ avroFormat, err error) {
	found := renames{}
	eachRenamed(f.root, writer, map[[2]avro.Schema]bool{}, func(record *avro.RecordSchema, written string) {
		found[record.Name()] = append(found[record.Name()], written)
	})
	if len(found) == 0 {
		return f, nil
	}
	if f, err = (preparer{ofType: f.ofType, aliases: found}).format(f.given); err != nil {
		return f, err
	}
	// The parser has put the record's own namespace before an alias that had none.
	eachRenamed(f.root, writer, map[[2]avro.Schema]bool{}, func(record *avro.RecordSchema, written string) {
		if i := slices.Index(record.Aliases(), record.Namespace()+"."+written); i >= 0 {
			record.Aliases()[i] = written
		}
	})
	return f, nil
}

// eachRenamed visits the reader's records that are to read one of another name.
func eachRenamed(reader, writer avro.Schema, seen map[[2]avro.Schema]bool, visit func(record *avro.RecordSchema, written string)) {
	pair := [2]avro.Schema{deref(reader), deref(writer)}
	if seen[pair] {
		return
	}
	seen[pair] = true
	if record, ok := pair[0].(*avro.RecordSchema); ok && alike(reader, writer) && !namesakes(reader, writer) {
		visit(record, pair[1].(*avro.RecordSchema).FullName())
	}
	for _, p := range parts(reader, writer) {
		eachRenamed(p.reader, p.writer, seen, visit)
	}
}

// addTo takes any object of a definition's JSON, once its names are escaped.
func (r renames) addTo(node map[string]any) {
	name, _ := node["name"].(string)
	more := r[name[strings.LastIndex(name, ".")+1:]]
	if node["fields"] == nil || more == nil {
		return
	}
	aliases, _ := node["aliases"].([]any)
	for _, alias := range slices.Compact(slices.Sorted(slices.Values(more))) {
		aliases = append(aliases, alias)
	}
	node["aliases"] = aliases
}
