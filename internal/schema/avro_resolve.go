package schema

import (
	"errors"
	"fmt"
	"strings"

	"github.com/hamba/avro/v2"
)

func (f avroFormat) reads(other format) error {
	_, err := f.reading(other.(avroFormat).root)
	return err
}

// reading returns f's schema in a form that the library lets read writer, or why it cannot.
func (f avroFormat) reading(writer avro.Schema) (avro.Schema, error) {
	f, err := f.facing(writer)
	if err == nil {
		err = resolves(f.root, writer)
	}
	if err == nil {
		err = decimalsMatch(part{reader: f.root, writer: writer}, nil, map[[2]avro.Schema]bool{})
	}
	if err != nil {
		return nil, errors.New(unescaped(err.Error()))
	}
	return f.root, nil
}

// decimalsMatch adds a rule of Avro's that the library lacks. With another scale,
// the same bytes are another amount.
func decimalsMatch(p part, path []string, seen map[[2]avro.Schema]bool) error {
	pair := [2]avro.Schema{deref(p.reader), deref(p.writer)}
	if seen[pair] {
		return nil
	}
	if seen[pair] = true; p.field != "" {
		path = append(path, p.field)
	}
	if r, w := decimalOf(pair[0]), decimalOf(pair[1]); r != nil && w != nil && (r.Precision() != w.Precision() || r.Scale() != w.Scale()) {
		cause := fmt.Errorf("decimal(%d,%d) cannot read decimal(%d,%d): precision and scale must match", r.Precision(), r.Scale(), w.Precision(), w.Scale())
		if len(path) == 0 {
			return cause
		}
		return fmt.Errorf("field %q: %w", strings.Join(path, "."), cause)
	}
	for _, deeper := range parts(p.reader, p.writer) {
		if err := decimalsMatch(deeper, path, seen); err != nil {
			return err
		}
	}
	return nil
}

// decimalOf returns nil unless s is a decimal.
func decimalOf(s avro.Schema) (decimal *avro.DecimalLogicalSchema) {
	if typed, ok := s.(avro.LogicalTypeSchema); ok {
		decimal, _ = typed.Logical().(*avro.DecimalLogicalSchema)
	}
	return decimal
}

func resolves(reader, writer avro.Schema) error {
	// The library remembers verdicts by canonical form, which leaves defaults out.
	// So one checker is good for only one pair of definitions.
	checker := avro.NewSchemaCompatibility()
	cause := checker.Compatible(reader, writer)
	if cause == nil {
		return nil
	}
	// The library says what is wrong, and not where. Follow its verdicts down.
	var path []string
	for range MaxDepth {
		var deeper *part
		for _, p := range parts(reader, writer) {
			if err := checker.Compatible(p.reader, p.writer); err != nil {
				deeper, cause = &p, err
				break
			}
		}
		if deeper == nil {
			break
		}
		if reader, writer = deeper.reader, deeper.writer; deeper.field != "" {
			path = append(path, deeper.field)
		}
	}
	if missing := missingField(reader, writer); missing != "" {
		return fmt.Errorf("field %q has no default, and the data lacks it", strings.Join(append(path, missing), "."))
	}
	if len(path) == 0 {
		return cause
	}
	return fmt.Errorf("field %q: %w", strings.Join(path, "."), cause)
}
