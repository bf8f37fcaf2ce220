package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/hamba/avro/v2"
)

// The library compares lists pairwise, so these bound the time of a check.
const (
	// MaxMembers is the most fields, symbols, aliases and branches of one definition.
	MaxMembers = 10_000
	// maxBranches is the most branches of one union.
	maxBranches = 256
)

// givenDefault is the property that carries a field's default past the parser.
// Pulsar does not check a default against its type, and clients rely on that:
// Python gives a required number the default null.
const givenDefault = "geminga.default"

// avroFormat serves the three types that are defined in Avro's language.
type avroFormat struct {
	given    Schema
	ofType   bool // as in preparer
	root     avro.Schema
	spelling []byte
}

func parseAvro(s Schema) (format, error) { return preparer{}.format(s) }

func (p preparer) format(s Schema) (f avroFormat, err error) {
	f = avroFormat{given: s, ofType: p.ofType}
	if f.root, err = p.parse(s); err != nil || p.ofType {
		return f, err
	}
	if f.spelling, err = json.Marshal(f.root); err != nil {
		return f, err
	}
	return f, (&defaulter{budget: maxDefaults}).restore(f.root)
}

func (p *preparer) parse(s Schema) (avro.Schema, error) {
	if !json.Valid(s.Data) {
		return nil, fmt.Errorf("the definition of a schema of type %s must be an Avro schema, in JSON", s.Type)
	}
	var tree any
	decoder := json.NewDecoder(bytes.NewReader(s.Data))
	decoder.UseNumber()
	if err := decoder.Decode(&tree); err != nil {
		return nil, err
	}
	if deeperThan(tree, MaxDepth) {
		return nil, fmt.Errorf("its JSON nests deeper than the limit of %d levels", MaxDepth)
	}
	if err := p.prepare(tree); err != nil {
		return nil, err
	}
	prepared, err := json.Marshal(tree)
	if err != nil {
		return nil, err
	}
	// The library's own cache would let one topic's names resolve in another's schema.
	root, err := avro.ParseBytesWithCache(prepared, "", &avro.SchemaCache{})
	if err != nil {
		return nil, errors.New(unescaped(err.Error()))
	}
	return root, nil
}

func (f avroFormat) canonical() ([]byte, error) { return f.spelling, nil }

func deeperThan(tree any, levels int) bool {
	if levels < 0 {
		return true
	}
	switch node := tree.(type) {
	case []any:
		for _, child := range node {
			if deeperThan(child, levels-1) {
				return true
			}
		}
	case map[string]any:
		for _, child := range node {
			if deeperThan(child, levels-1) {
				return true
			}
		}
	}
	return false
}

var keywords = []string{"type", "items", "values", "fields", "symbols", "aliases", "default"}

// A preparer counts a definition's members, drops its documentation, escapes its names
// and sets its fields' defaults aside.
type preparer struct {
	members int
	// ofType is for the schema of a Go type. It leaves the defaults where they are, which
	// must then be valid, since they are read into values.
	ofType bool
	blanks blanks
}

func (p *preparer) prepare(tree any) error {
	var children []any
	switch node := tree.(type) {
	case []any:
		if len(node) > maxBranches {
			return fmt.Errorf("a union has %d branches, and the limit is %d", len(node), maxBranches)
		}
		escapeNames(node)
		p.members, children = p.members+len(node), node
	case map[string]any:
		for key := range node {
			// The library would take "Default" for "default", and so on.
			for _, keyword := range keywords {
				if key != keyword && strings.EqualFold(key, keyword) {
					return fmt.Errorf("write the attribute %q as %q", key, keyword)
				}
			}
		}
		delete(node, "doc")
		fields, _ := node["fields"].([]any)
		symbols, _ := node["symbols"].([]any)
		aliases, _ := node["aliases"].([]any)
		p.members += len(fields) + len(symbols) + len(aliases)
		if !p.ofType {
			for _, field := range fields {
				setDefaultAside(field)
			}
		} else if err := refuseEscapes(fields, symbols); err != nil {
			return err
		}
		for _, key := range naming {
			if value, ok := node[key]; ok && (key != "default" || !p.ofType) {
				node[key] = escapeNames(value)
			}
		}
		p.members += p.blanks.addTo(node)
		children = append([]any{node["type"], node["items"], node["values"]}, fields...)
	}
	if p.members > MaxMembers {
		return fmt.Errorf("it has more than the limit of %d fields, symbols, aliases and branches", MaxMembers)
	}
	for _, child := range children {
		if err := p.prepare(child); err != nil {
			return err
		}
	}
	return nil
}

func setDefaultAside(tree any) {
	field, _ := tree.(map[string]any)
	delete(field, givenDefault)
	if value, ok := field["default"]; ok {
		delete(field, "default")
		text, _ := json.Marshal(value) // It was JSON a moment ago.
		field[givenDefault] = string(text)
	}
}
