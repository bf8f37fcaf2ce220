package geo

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/schema"
	"github.com/geminga-mq/geminga/internal/wire/pb"
)

// lostSchema is the version of a message whose schema has been deleted. Its own number
// could mean another schema there.
const lostSchema schema.Number = math.MaxInt64

// A schemaMap holds the other cluster's versions for one revision of a topic's history.
type schemaMap struct {
	viewed, revision uint64
	versions         map[schema.Number][]byte
}

// translate returns the other cluster's version for a message's. Each cluster numbers
// its schemas by itself.
func (p *pump) translate(ctx context.Context, version []byte) ([]byte, error) {
	number, ok := schema.NumberIn(version)
	if !ok {
		return version, nil
	}
	m := &p.schemas
	if view := p.broker.Catalog.View(); view.Version() != m.viewed {
		if _, revision := view.Schemas(p.Topic); revision != m.revision || m.versions == nil {
			m.revision, m.versions = revision, map[schema.Number][]byte{}
		}
		m.viewed = view.Version()
	}
	if m.versions[number] != nil {
		return m.versions[number], nil
	}
	// Another node may have registered it a moment ago, and this waits for that.
	if _, err := p.broker.Schema(ctx, p.Topic, &number); errors.Is(err, fault.NotFound) {
		m.versions[number] = lostSchema.Bytes()
		return m.versions[number], nil
	} else if err != nil {
		return nil, err
	}
	// The earlier ones go first, since a strategy may admit them in no other order.
	history, _ := p.broker.Catalog.View().Schemas(p.Topic)
	for _, v := range history {
		if v.Number > number || m.versions[v.Number] != nil {
			continue
		}
		there, err := p.producer.register(ctx, v.Schema)
		refused, _ := errors.AsType[refusal](err)
		if m.versions[v.Number] = there; err != nil && (v.Number == number || refused.code != pb.Code_CODE_INCOMPATIBLE_SCHEMA) {
			return nil, fmt.Errorf("register schema version %d: %w", v.Number, err)
		}
	}
	if m.versions[number] == nil {
		return nil, fmt.Errorf("schema version %d has just been deleted", number)
	}
	return m.versions[number], nil
}
