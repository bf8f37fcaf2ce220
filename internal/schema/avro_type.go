package schema

import (
	"errors"
	"reflect"

	"github.com/hamba/avro/v2"
)

// An AvroType is the schema that a Go type gives itself.
type AvroType struct{ format avroFormat }

// ParseAvroType keeps the defaults, unlike [Parse], so they must be valid.
func ParseAvroType(text string) (*AvroType, error) {
	f, err := preparer{ofType: true}.format(Schema{Type: Avro, Data: []byte(text)})
	return &AvroType{f}, err
}

// Schema returns it in the library's form.
func (t *AvroType) Schema() avro.Schema { return t.format.root }

// Reader reads what was written with t itself.
func (t *AvroType) Reader() AvroReader { return AvroReader{t.format.root, t.format.root} }

// ReaderOf reads what was written with a topic's schema.
func (t *AvroType) ReaderOf(writer string) (AvroReader, error) {
	d, err := Parse(Schema{Type: Avro, Data: []byte(writer)})
	if err != nil {
		return AvroReader{}, err
	}
	written := d.format.(avroFormat).root
	reader, err := t.format.reading(written)
	switch {
	case err != nil:
		return AvroReader{}, err
	case written.Fingerprint() == reader.Fingerprint():
		return t.Reader(), nil
	case recurs(reader, written, map[[2]avro.Schema]bool{}):
		// The library would resolve them until the stack overflows, which ends the process.
		return AvroReader{}, errors.New("a record that holds itself is read only by the very schema that wrote it")
	}
	by, err := avro.NewSchemaCompatibility().Resolve(reader, written)
	return AvroReader{by, written}, err
}

// recurs reports whether reading a pair leads back to it. open is false for those that are done.
func recurs(reader, writer avro.Schema, open map[[2]avro.Schema]bool) bool {
	pair := [2]avro.Schema{deref(reader), deref(writer)}
	if within, met := open[pair]; met {
		return within
	}
	open[pair] = true
	for _, p := range parts(reader, writer) {
		if recurs(p.reader, p.writer, open) {
			return true
		}
	}
	open[pair] = false
	return false
}

// An AvroReader decodes the payloads of one schema into a Go type.
type AvroReader struct{ by, written avro.Schema }

// avroFieldLimit is the longest string or bytes that avro.DefaultConfig reads.
const avroFieldLimit = 1 << 20

// Read fills what target points to.
func (r AvroReader) Read(data []byte, target any) error {
	if err := measure(r.written, data); err != nil {
		return err
	}
	err := r.read(avro.DefaultConfig, data, target)
	if err == nil || len(data) <= avroFieldLimit {
		return err
	}
	// Only the default knows the types of avro.Register. Here a union of them
	// must fail, or it would be read as a map.
	reflect.ValueOf(target).Elem().SetZero()
	return r.read(avro.Config{MaxByteSliceSize: len(data), UnionResolutionError: true}.Freeze(), data, target)
}

func (r AvroReader) read(config avro.API, data []byte, target any) error {
	reader := avro.NewReader(nil, 0, avro.WithReaderConfig(config)).Reset(data)
	reader.ReadVal(r.by, target)
	return reader.Error
}
