package actors

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
)

// A survey looks through a type, to any depth, for what encoding would silently lose.
type survey struct {
	// whole counts an unexported field as a loss, as it is for state and is not for a message.
	whole bool
	seen  map[place]bool
}

// A place holds a value. Package json calls a pointer's methods only on one
// that is addressable, which a map's values are not.
type place struct {
	reflect.Type
	addressable bool
}

// checkFields refuses a state that would lose a part at each turn.
func checkFields(t reflect.Type) error {
	if t.Implements(reflect.TypeFor[proto.Message]()) {
		return nil
	}
	return survey{whole: true, seen: map[place]bool{}}.check(place{t, true})
}

// checkMarshallers refuses a type that has a marshaller which would not be called.
func checkMarshallers(t reflect.Type) error {
	return survey{seen: map[place]bool{}}.check(place{t, true})
}

func (s survey) check(p place) error {
	if s.seen[p] {
		return nil
	}
	s.seen[p] = true
	switch pointer := reflect.PointerTo(p.Type); {
	case p.Kind() == reflect.Pointer:
		return s.check(place{p.Elem(), true})
	case !s.whole && pointer.Implements(reflect.TypeFor[proto.Message]()):
		return nil
	case marshals(pointer) && !marshals(p.Type) && !p.addressable:
		return fmt.Errorf("a %v inside a map would be lost, since only its pointer has a marshaller; use *%[1]v", p.Type)
	case marshals(pointer) && (unmarshals(pointer) || !s.whole):
		return nil
	}
	switch p.Kind() {
	case reflect.Slice, reflect.Map:
		return s.check(place{p.Elem(), p.Kind() == reflect.Slice})
	case reflect.Array:
		return s.check(place{p.Elem(), p.addressable})
	case reflect.Struct:
		return s.checkStruct(p)
	case reflect.Interface:
		if s.whole {
			return fmt.Errorf("what the interface %v holds would lose its type; use a concrete type, or json.RawMessage", p.Type)
		}
	}
	return nil
}

func (s survey) checkStruct(p place) error {
	// A protobuf message inside a state is JSON too, which cannot read a oneof back.
	generated := reflect.PointerTo(p.Type).Implements(reflect.TypeFor[proto.Message]())
	for field := range p.Fields() {
		// Package json writes through an unexported pointer, but cannot set it.
		embedded := embeddedStruct(field) != nil && (field.Type.Kind() == reflect.Struct || !s.whole)
		switch {
		case field.Name == "_" || field.Tag.Get("json") == "-":
		case field.IsExported() || embedded:
			if err := s.check(place{field.Type, p.addressable}); err != nil {
				return fmt.Errorf("in %s, %w", field.Name, err)
			}
		case s.whole && !generated:
			return fmt.Errorf("its field %s would be lost; export it, or give %v MarshalJSON and UnmarshalJSON", field.Name, p.Type)
		}
	}
	if s.whole {
		return checkNames([]reflect.Type{p.Type}, "", map[string]string{})
	}
	return nil
}

// checkNames refuses two fields of one name, of which package json drops one or
// both. It looks at the last of nest, where each struct embeds the next.
func checkNames(nest []reflect.Type, path string, taken map[string]string) error {
	for field := range nest[len(nest)-1].Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch inner := embeddedStruct(field); {
		case field.Tag.Get("json") == "-", inner == nil && !field.IsExported():
		case inner == nil || name != "":
			name = cmp.Or(name, field.Name)
			if other, ok := taken[name]; ok {
				return fmt.Errorf("its fields %s and %s are both %q in JSON, so one would be lost; give it another name with a tag", other, path+field.Name, name)
			}
			taken[name] = path + field.Name
		case !slices.Contains(nest, inner):
			if err := checkNames(append(nest, inner), path+field.Name+".", taken); err != nil {
				return err
			}
		}
	}
	return nil
}

// embeddedStruct returns nil unless field embeds a struct, or a pointer to one.
func embeddedStruct(field reflect.StructField) reflect.Type {
	base := field.Type
	if base.Kind() == reflect.Pointer {
		base = base.Elem()
	}
	if !field.Anonymous || base.Kind() != reflect.Struct {
		return nil
	}
	return base
}

func marshals(t reflect.Type) bool {
	return t.Implements(reflect.TypeFor[json.Marshaler]()) || t.Implements(reflect.TypeFor[encoding.TextMarshaler]())
}

func unmarshals(t reflect.Type) bool {
	return t.Implements(reflect.TypeFor[json.Unmarshaler]()) || t.Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}
