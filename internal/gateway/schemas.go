package gateway

import (
	"context"
	"maps"
	"slices"

	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/schema"
	"github.com/geminga-mq/geminga/internal/wire/pb"
)

// schemaOf returns nil for a client that has no schema.
func (c *connection) schemaOf(msg *pb.Schema) *schema.Schema {
	s := schema.Schema{Type: schema.Type(msg.GetType()), Data: msg.GetData(), Properties: map[string]string{}}
	if s.Type.Absent() {
		return nil
	}
	for _, p := range msg.Properties {
		s.Properties[p.GetKey()] = p.GetValue()
	}
	if c.speaks(goClient) {
		s = s.LittleEndian()
	}
	return &s
}

// registerSchema serves a producer that gives single messages their own schema.
func (c *connection) registerSchema(command *pb.Command, msg *pb.RegisterSchema) {
	answer := func(version []byte, err error) {
		if err != nil {
			c.refuse(command, msg.Request, err)
			return
		}
		registered := &pb.RegisterSchemaResponse{Request: &msg.Request, SchemaVersion: version}
		c.reply(&pb.Command{Body: &pb.Command_RegisterSchemaResponse{RegisterSchemaResponse: registered}})
	}
	name, err := names.ParseTopic(msg.Topic)
	e := entrance{topic: name, produces: true, uploads: c.replicatesTo(name), schema: c.schemaOf(msg.Schema)}
	switch {
	case err != nil:
		answer(nil, err)
	case e.schema != nil:
		request(c, func(ctx context.Context) (admission, error) { return e.enter(ctx, c.gateway.Broker) },
			func(a admission, err error) { answer(a.schemaVersion, err) })
	case c.speaks(goClient):
		// It would stamp the empty version on messages, and its consumers then fail
		// to look that up.
		answer(nil, c.gateway.Broker.AdmitSchemaless(name))
	default:
		answer([]byte{}, c.gateway.Broker.AdmitSchemaless(name))
	}
}

func (c *connection) getSchema(command *pb.Command, msg *pb.GetSchema) {
	request(c, func(ctx context.Context) (*pb.GetSchemaResponse, error) {
		name, err := names.ParseTopic(msg.Topic)
		if err != nil {
			return nil, err
		}
		var wanted *schema.Number
		if number, ok := schema.NumberIn(msg.Version); ok {
			wanted = &number
		} else if len(msg.Version) > 0 {
			return nil, fault.New(fault.Invalid, "a schema version has 8 bytes, not %d", len(msg.Version))
		}
		version, err := c.gateway.Broker.Schema(ctx, name, wanted)
		found := &pb.Schema{Name: &name.Local, Data: append([]byte{}, version.Data...), Type: new(int32(version.Type))}
		for _, key := range slices.Sorted(maps.Keys(version.Properties)) {
			found.Properties = append(found.Properties, &pb.SchemaProperty{Key: &key, Value: new(version.Properties[key])})
		}
		return &pb.GetSchemaResponse{Schema: found, SchemaVersion: version.Number.Bytes()}, err
	}, func(answer *pb.GetSchemaResponse, err error) {
		if err != nil {
			c.refuse(command, msg.Request, err)
			return
		}
		answer.Request = &msg.Request
		c.reply(&pb.Command{Body: &pb.Command_GetSchemaResponse{GetSchemaResponse: answer}})
	})
}
