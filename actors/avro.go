package actors

import (
	"context"
	"encoding/binary"
	"fmt"
	"strconv"
	"sync"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/hamba/avro/v2"

	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/schema"
)

// An AvroRecord is a type whose values travel in Avro's binary encoding. Its
// fields take `avro` tags, as package github.com/hamba/avro/v2 describes.
//
// A message that names another of its topic's schemas is read by Avro's rules of
// resolution. That schema is fetched from the address of [WithAdminURL].
type AvroRecord interface {
	// AvroSchema returns the type's schema as JSON. It is called once, on a zero value.
	AvroSchema() string
}

func avroCodec(text string) (codec, error) {
	own, err := schema.ParseAvroType(text)
	return codec{
		encode: func(value any) ([]byte, error) { return avro.Marshal(own.Schema(), value) },
		decode: own.Reader().Read, avro: own,
		schema: &pulsar.AvroSchema{Codec: own.Schema(), SchemaInfo: pulsar.SchemaInfo{Name: "Avro", Type: pulsar.AVRO, Schema: text}},
	}, err
}

// A schemaSource returns the text of a version of a topic's schema.
type schemaSource func(ctx context.Context, topic names.Topic, version int64) (string, error)

// A resolver finds how to read each version of each topic of one Avro input.
// Avro's bytes do not describe themselves, so the wrong schema reads wrong values.
type resolver struct {
	own    codec
	source schemaSource
	known  sync.Map // a decoder for each [2]string of topic and version
}

func (r *resolver) decoderFor(ctx context.Context, m Message[[]byte]) (decoder, error) {
	if r.own.avro == nil {
		return r.own.decode, nil
	}
	if len(m.schemaVersion) != 8 {
		redriven, err := strconv.ParseUint(m.Properties[names.PropertySchemaVersion], 10, 64)
		if err != nil || m.Properties[names.PropertyRealTopic] != m.Topic || r.source == nil {
			return r.own.decode, nil
		}
		m.schemaVersion = binary.BigEndian.AppendUint64(nil, redriven)
	}
	key := [2]string{m.Topic, string(m.schemaVersion)}
	if known, ok := r.known.Load(key); ok {
		return known.(decoder), nil
	}
	topic, err := names.ParseTopic(m.Topic)
	if err != nil {
		return nil, err
	}
	version := int64(binary.BigEndian.Uint64(m.schemaVersion))
	text, err := r.source(ctx, topic, version)
	if err != nil {
		return nil, fmt.Errorf("fetch version %d of the topic's schema: %w", version, err)
	}
	reader, err := r.own.avro.ReaderOf(text)
	if err != nil {
		return nil, Permanent(fmt.Errorf("the handler's type cannot read version %d of the topic's schema: %w", version, err))
	}
	decode := decoder(reader.Read)
	r.known.Store(key, decode)
	return decode, nil
}
