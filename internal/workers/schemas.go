package workers

import (
	"context"

	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/schema"
	"github.com/geminga-mq/geminga/internal/work"
)

// Schema implements work.Node.
func (s *Service) Schema(ctx context.Context, topic names.Topic, version int64) (string, error) {
	found, err := s.broker.Schema(ctx, topic, new(schema.Number(version)))
	return found.Text(), err
}

// What the schemas of one stream's emits may add up to.
const (
	maxSchemas     = 256
	maxSchemaBytes = 4 << 20
)

// schemas are those that a worker has defined, by its numbers for them.
type schemas struct {
	defined map[uint32]parsedSchema
	bytes   int
}

type parsedSchema struct {
	*schema.Definition
	err error
}

// define keeps a schema's fault for the emits that name it, so that only their keys wait.
func (all *schemas) define(s *work.Schema) error {
	if _, known := all.defined[s.Id]; known || s.Id == 0 {
		return malformed("it has defined schema 0, or one twice")
	}
	if all.bytes += len(s.Data); len(all.defined) == maxSchemas || all.bytes > maxSchemaBytes {
		return fault.New(fault.Invalid, "a keyed actor may emit up to %d types with schemas, of %d bytes together; split it", maxSchemas, maxSchemaBytes)
	}
	definition, err := schema.Parse(schema.Schema{Type: schema.Type(s.Type), Data: s.Data})
	all.defined[s.Id] = parsedSchema{definition, err}
	return nil
}

// admit returns the fingerprint of the worker's schema id, once a topic has that
// schema. It asks what would be asked of a producer, and adds a new schema likewise.
func (t *targets) admit(ctx context.Context, topic names.Topic, id uint32) ([]byte, error) {
	if id == 0 {
		return nil, t.broker.AdmitSchemaless(topic)
	}
	s, known := t.schemas.defined[id]
	if !known {
		return nil, fault.New(fault.Invalid, "the worker has not defined schema %d", id)
	}
	if s.err != nil {
		return nil, s.err
	}
	history, _ := t.view.Schemas(topic)
	if _, ok := history.Find(s.Definition); ok {
		return s.Fingerprint[:], nil
	}
	_, err := t.broker.RegisterSchema(ctx, topic, s.Definition)
	return s.Fingerprint[:], err
}
