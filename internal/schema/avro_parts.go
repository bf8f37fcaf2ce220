package schema

import (
	"fmt"
	"slices"

	"github.com/hamba/avro/v2"
)

// A part is a piece of a reader, and the piece of the writer that it must read.
type part struct {
	field          string
	reader, writer avro.Schema
}

// maxParts bounds the time, memory and stack of a check. Records that refer to each
// other can make as many parts as the product of two definitions' sizes.
const maxParts = 50_000

var errTangled = fmt.Errorf("the two definitions pair up in more than the limit of %d ways; use fewer records, or keep their names", maxParts)

// allParts returns what a check may come to, a part for each place where it is met.
func allParts(reader, writer avro.Schema) ([]part, error) {
	list, seen := []part{{reader: reader, writer: writer}}, map[[2]avro.Schema]bool{}
	for i := 0; i < len(list); i++ {
		if pair := [2]avro.Schema{deref(list[i].reader), deref(list[i].writer)}; !seen[pair] {
			seen[pair], list = true, append(list, matches(pair[0], pair[1])...)
		}
		if len(list) > maxParts {
			return nil, errTangled
		}
	}
	return list, nil
}

// parts returns those one level down, unless the reader is of no use for lack of a field.
func parts(reader, writer avro.Schema) []part {
	if missingField(reader, writer) != "" {
		return nil
	}
	return matches(deref(reader), deref(writer))
}

func matches(reader, writer avro.Schema) (list []part) {
	if reader.Type() == avro.Union || writer.Type() == avro.Union {
		return matchBranches(branches(reader), branches(writer))
	}
	if !alike(reader, writer) {
		return nil
	}
	switch r := reader.(type) {
	case *avro.ArraySchema:
		return []part{{reader: r.Items(), writer: writer.(*avro.ArraySchema).Items()}}
	case *avro.MapSchema:
		return []part{{reader: r.Values(), writer: writer.(*avro.MapSchema).Values()}}
	case *avro.RecordSchema:
		for _, field := range r.Fields() {
			if written := source(field, writer.(*avro.RecordSchema)); written != nil {
				list = append(list, part{field.Name(), field.Type(), written.Type()})
			}
		}
	}
	return list
}

// matchBranches goes by names where there are several records to choose from. By its
// fields alone, a refund could pass for a payment.
func matchBranches(readers, writers []avro.Schema) (list []part) {
	match := namesakes
	if countRecords(readers) == 1 && countRecords(writers) == 1 {
		match = alike
	}
	for _, writer := range writers {
		for _, reader := range readers {
			if match(reader, writer) {
				list = append(list, part{reader: reader, writer: writer})
			}
		}
	}
	return list
}

func branches(s avro.Schema) []avro.Schema {
	if union, ok := s.(*avro.UnionSchema); ok {
		return union.Types()
	}
	return []avro.Schema{s}
}

func countRecords(list []avro.Schema) (n int) {
	for _, s := range list {
		if deref(s).Type() == avro.Record {
			n++
		}
	}
	return n
}

// alike reports whether two schemas are namesakes, or both records.
func alike(reader, writer avro.Schema) bool {
	return deref(reader).Type() == avro.Record && deref(writer).Type() == avro.Record || namesakes(reader, writer)
}

// namesakes reports whether two schemas have the same type and, if any, name.
func namesakes(reader, writer avro.Schema) bool {
	reader, writer = deref(reader), deref(writer)
	if reader.Type() != writer.Type() {
		return false
	}
	r, named := reader.(avro.NamedSchema)
	if !named {
		return true
	}
	w := writer.(avro.NamedSchema)
	return r.Name() == w.Name() || slices.Contains(r.Aliases(), w.FullName())
}

// source returns the writer's field that a reader's field takes its value from.
func source(field *avro.Field, writer *avro.RecordSchema) *avro.Field {
	for _, written := range writer.Fields() {
		if written.Name() == field.Name() || slices.Contains(field.Aliases(), written.Name()) {
			return written
		}
	}
	return nil
}

func missingField(reader, writer avro.Schema) string {
	if record, ok := deref(reader).(*avro.RecordSchema); ok && alike(reader, writer) {
		for _, field := range record.Fields() {
			if !field.HasDefault() && source(field, deref(writer).(*avro.RecordSchema)) == nil {
				return field.Name()
			}
		}
	}
	return ""
}
