package dlq

import (
	"context"
	"errors"

	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/schema"
	"github.com/geminga-mq/geminga/internal/wire"
	"github.com/geminga-mq/geminga/internal/wire/pb"
)

// renumbered returns an entry that names its schema by to's number for it in place of
// from's. If to lacks that schema, it gets it as it would from a producer.
func (o *Office) renumbered(ctx context.Context, r Redrive, data []byte, from, to names.Topic) ([]byte, error) {
	var metadata pb.Metadata
	_, _ = wire.Open(data, &metadata) // What cannot be read names no schema.
	number, named := schema.NumberIn(metadata.SchemaVersion)
	if !named || from == to {
		return data, nil
	}
	if err := r.MayLookUp(from); err != nil {
		return nil, err
	}
	version, err := o.Broker.Schema(ctx, from, &number)
	if errors.Is(err, fault.NotFound) {
		return wire.Renumber(data, nil)
	} else if err != nil {
		return nil, err
	}
	definition, err := schema.Parse(version.Schema)
	if err != nil {
		return nil, err
	}
	if number, err = o.Broker.RegisterSchema(ctx, to, definition); err != nil {
		return nil, err
	}
	return wire.Renumber(data, number.Bytes())
}
