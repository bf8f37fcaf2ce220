package mesh

import (
	"bytes"
	"fmt"
	"math"
	"reflect"
	"sync"

	"github.com/fxamacker/cbor/v2"

	"github.com/geminga-mq/geminga/actors/kit"
)

// Nodes exchange CBOR with fields by name, so that a release can add a field
// which older ones skip. A message's kind is its Go type's name.
var (
	encoding, _ = cbor.EncOptions{Time: cbor.TimeRFC3339Nano}.UserBufferEncMode()
	decoding, _ = cbor.DecOptions{MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32, UTF8: cbor.UTF8DecodeInvalid}.DecMode()
)

// Encode returns the form in which plain data travels between nodes.
func Encode(value any) ([]byte, error) { return encoding.Marshal(value) }

// Decode reads what Encode has returned.
func Decode(data []byte, into any) error { return decoding.Unmarshal(data, into) }

// A Codec knows the messages that may cross nodes.
type Codec struct{ types map[string]reflect.Type }

// NewCodec takes a value of each type of message. They must be plain data.
func NewCodec(messages ...any) *Codec {
	c := &Codec{types: map[string]reflect.Type{}}
	for _, m := range messages {
		c.types[kindOf(m)] = reflect.TypeOf(m)
	}
	return c
}

func kindOf(msg any) string { return reflect.TypeOf(msg).String() }

func (c *Codec) encode(buf *bytes.Buffer, msg any) error {
	if c.types[kindOf(msg)] == nil {
		return fmt.Errorf("%T cannot cross nodes", msg)
	}
	return encoding.MarshalToBuffer(msg, buf)
}

// decode passes each PID in the message through translate.
func (c *Codec) decode(kind string, data []byte, translate func(kit.PID) kit.PID) (any, error) {
	t := c.types[kind]
	if t == nil {
		return nil, fmt.Errorf("%s is unknown to this version", kind)
	}
	value := reflect.New(t)
	if err := Decode(data, value.Interface()); err != nil {
		return nil, fmt.Errorf("read a %s: %w", kind, err)
	}
	translatePIDs(value.Elem(), translate)
	return value.Elem().Interface(), nil
}

var pidType = reflect.TypeFor[kit.PID]()

func translatePIDs(v reflect.Value, translate func(kit.PID) kit.PID) {
	switch {
	case !holdsPID(v.Type()):
	case v.Type() == pidType:
		v.Set(reflect.ValueOf(translate(v.Interface().(kit.PID))))
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			translatePIDs(v.Field(i), translate)
		}
	case v.Kind() == reflect.Slice:
		for i := range v.Len() {
			translatePIDs(v.Index(i), translate)
		}
	case !v.IsNil():
		translatePIDs(v.Elem(), translate)
	}
}

var pidHolders sync.Map // reflect.Type to bool

func holdsPID(t reflect.Type) bool {
	if known, ok := pidHolders.Load(t); ok {
		return known.(bool)
	}
	holds := t == pidType
	switch t.Kind() {
	case reflect.Struct:
		for field := range t.Fields() {
			holds = holds || field.IsExported() && holdsPID(field.Type)
		}
	case reflect.Slice, reflect.Pointer:
		holds = holdsPID(t.Elem())
	}
	pidHolders.Store(t, holds)
	return holds
}
