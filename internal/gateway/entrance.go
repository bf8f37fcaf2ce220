package gateway

import (
	"context"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/broker"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/schema"
)

// An entrance is all that a link needs to get to its topic. It never changes, so
// a goroutine may use it.
type entrance struct {
	topic       names.Topic
	createTopic bool
	produces    bool
	uploads     bool // adds its schema as the admin API would
	schema      *schema.Schema
}

// An admission is a topic's actor, and the version of a producer's schema.
type admission struct {
	actor         kit.PID
	schemaVersion []byte
}

// enter parses the schema first, so that an invalid one creates no topic.
func (e entrance) enter(ctx context.Context, b *broker.Broker) (a admission, err error) {
	var definition *schema.Definition
	if e.schema != nil {
		if definition, err = schema.Parse(*e.schema); err != nil {
			return a, err
		}
	}
	switch a.actor, err = b.Open(ctx, e.topic, e.createTopic); {
	case err != nil:
	case definition == nil && e.produces:
		err = b.AdmitSchemaless(e.topic)
	case e.produces:
		register := b.RegisterSchema
		if e.uploads {
			register = b.UploadSchema
		}
		var number schema.Number
		number, err = register(ctx, e.topic, definition)
		a.schemaVersion = number.Bytes()
	case definition != nil:
		err = b.AdmitReader(ctx, e.topic, definition)
	}
	return a, err
}
