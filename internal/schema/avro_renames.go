package schema

import (
	"errors"
	"slices"
	"strings"

	"github.com/hamba/avro/v2"
)

// Clients name a record after its class, and Pulsar lets one record read another by
// their fields alone. The library needs an alias for that, which only its parser adds.
// But the parser lets an alias hide the record of that name. So it is given blanks,
// which are filled in afterwards.
const blankAlias = "geminga.Blank"

// blanks count the aliases that the records of a short name need.
type blanks map[string]int

var errAmbiguous = errors.New("a record is to read one of another name, and a union has it as a choice too; keep the record's name")

// facing returns f with the aliases that it needs to read writer. It refuses a pair that is too costly to check.
func (f avroFormat) facing(writer avro.Schema) (avroFormat, error) {
	wanted, err := allParts(f.root, writer)
	needed := blanks{}
	for record, names := range renamed(wanted) {
		needed[record.Name()] = max(needed[record.Name()], len(names))
	}
	if len(needed) == 0 {
		return f, err
	}
	if f, err = (preparer{ofType: f.ofType, blanks: needed}).format(f.given); err != nil {
		return f, err
	}
	found, err := allParts(f.root, writer)
	if err != nil {
		return f, err
	}
	for record, names := range renamed(found) {
		if i := slices.Index(record.Aliases(), blankAlias); i >= 0 {
			copy(record.Aliases()[i:], names)
		}
	}
	// An alias holds wherever its record is used, and must not sway a choice among records.
	if found, err = allParts(f.root, writer); err == nil && len(found) != len(wanted) {
		err = errAmbiguous
	}
	return f, err
}

// renamed returns the reader's records that are to read others, with the full names of those.
func renamed(list []part) map[*avro.RecordSchema][]string {
	found := map[*avro.RecordSchema][]string{}
	for _, p := range list {
		reader, _ := deref(p.reader).(*avro.RecordSchema)
		writer, _ := deref(p.writer).(*avro.RecordSchema)
		if reader != nil && writer != nil && !namesakes(reader, writer) && !slices.Contains(found[reader], writer.FullName()) {
			found[reader] = append(found[reader], writer.FullName())
		}
	}
	return found
}

// addTo takes any object of a definition's JSON, once its names are escaped. It returns how many it added.
func (b blanks) addTo(node map[string]any) int {
	name, _ := node["name"].(string)
	count := b[name[strings.LastIndex(name, ".")+1:]]
	if node["fields"] == nil || count == 0 {
		return 0
	}
	aliases, _ := node["aliases"].([]any)
	node["aliases"] = append(aliases, slices.Repeat([]any{blankAlias}, count)...)
	return count
}
