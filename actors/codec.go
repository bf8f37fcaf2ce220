package actors

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/apache/pulsar-client-go/pulsar"
	"google.golang.org/protobuf/proto"

	"github.com/geminga-mq/geminga/internal/schema"
	"github.com/geminga-mq/geminga/internal/work"
)

// A codec turns the values of one Go type into payloads and back.
type codec struct {
	encode func(value any) ([]byte, error)
	decode decoder
	// schema is what to register with the broker, if the type has one.
	schema pulsar.Schema
	avro   *schema.AvroType
	// schemaID stands for schema in emits, or is 0.
	schemaID uint32
}

// A decoder fills what target points to.
type decoder func(data []byte, target any) error

var (
	// codecs holds a codec for each reflect.Type that has been used.
	codecs sync.Map
	// schemas holds a *work.Schema for each schemaID.
	schemas      sync.Map
	lastSchemaID atomic.Uint32
)

// codecOf chooses by the type alone, so that whoever shares a type agrees on
// its encoding with nothing to configure.
func codecOf(t reflect.Type) (codec, error) {
	if known, ok := codecs.Load(t); ok {
		return known.(codec), nil
	}
	c, err := newCodec(t)
	if err != nil {
		return c, err
	}
	if c.schema != nil {
		info := c.schema.GetSchemaInfo()
		c.schemaID = lastSchemaID.Add(1)
		schemas.Store(c.schemaID, &work.Schema{Id: c.schemaID, Type: int32(info.Type), Data: []byte(info.Schema)})
	}
	first, _ := codecs.LoadOrStore(t, c)
	return first.(codec), nil
}

func newCodec(t reflect.Type) (codec, error) {
	base := t
	if t.Kind() == reflect.Pointer {
		base = t.Elem()
	}
	switch zero := reflect.New(base).Interface().(type) {
	case proto.Message:
		if base == t {
			return codec{}, fmt.Errorf("a protobuf message must not be copied; use *%v in place of %v", t, t)
		}
		return protobufCodec(zero), nil
	case AvroRecord:
		c, err := avroCodec(zero.AvroSchema())
		if err != nil {
			return codec{}, fmt.Errorf("the Avro schema of %v: %w", t, err)
		}
		return c, nil
	}
	switch t {
	case reflect.TypeFor[[]byte]():
		return bytesCodec, nil
	case reflect.TypeFor[string]():
		return textCodec, nil
	}
	return jsonCodec(t), nil
}

// jsonCodec encodes through a pointer, or package json would skip the marshallers
// of types such as big.Int.
func jsonCodec(t reflect.Type) codec {
	lossy := checkMarshallers(t)
	return codec{decode: json.Unmarshal, encode: func(value any) ([]byte, error) {
		if lossy != nil {
			return nil, lossy
		}
		if value == nil {
			return json.Marshal(nil)
		}
		pointer := reflect.New(reflect.TypeOf(value))
		pointer.Elem().Set(reflect.ValueOf(value))
		return json.Marshal(pointer.Interface())
	}}
}

var bytesCodec = codec{
	encode: func(value any) ([]byte, error) { return value.([]byte), nil },
	decode: func(data []byte, target any) error { *target.(*[]byte) = data; return nil },
}

var textCodec = codec{
	encode: func(value any) ([]byte, error) { return []byte(value.(string)), nil },
	decode: func(data []byte, target any) error { *target.(*string) = string(data); return nil },
}

func protobufCodec(zero proto.Message) codec {
	return codec{
		schema: pulsar.NewProtoNativeSchemaWithMessage(zero, nil),
		encode: func(value any) ([]byte, error) { return proto.Marshal(value.(proto.Message)) },
		decode: func(data []byte, target any) error {
			m := zero.ProtoReflect().New().Interface()
			reflect.ValueOf(target).Elem().Set(reflect.ValueOf(m))
			return proto.Unmarshal(data, m)
		},
	}
}

// encode chooses the codec by the value's dynamic type.
func encode(value any) ([]byte, error) {
	payload, _, err := encodeWithSchema(value)
	return payload, err
}

func encodeWithSchema(value any) (payload []byte, schemaID uint32, err error) {
	if value == nil {
		return nil, 0, errors.New("the value is nil")
	}
	c, err := codecOf(reflect.TypeOf(value))
	if err != nil {
		return nil, 0, err
	}
	payload, err = c.encode(value)
	return payload, c.schemaID, err
}
