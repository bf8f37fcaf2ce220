package shards

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/forward"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/internal/schema"
	"github.com/geminga-mq/geminga/internal/wire"
	"github.com/geminga-mq/geminga/topics"
)

// A sender is a forward.Forwarder.
type sender interface {
	Try(context.Context, []forward.Message) error
}

// A registry is a catalog.View.
type registry interface {
	Schemas(names.Topic) (schema.History, uint64)
}

// A destination is a topic as it is when a send begins, which may be in another
// life than at the commit.
type destination struct {
	name    names.Topic
	history schema.History
}

var errNoSchema = errors.New("the topic no longer has the schema of the emits that wait; upload it again, or have the actor emit that type to it")

// version returns nil for an emit without a schema.
func (d destination) version(fingerprint []byte) ([]byte, error) {
	if len(fingerprint) == 0 {
		return nil, nil
	}
	for i := range d.history {
		if v := &d.history[i]; bytes.Equal(v.Fingerprint[:], fingerprint) {
			return v.Number.Bytes(), nil
		}
	}
	return nil, errNoSchema
}

// wayOut replaces advice that is meant for a producer, since a committed emit
// can go nowhere else.
func wayOut(topic string, refusal error) string {
	name, _ := names.ParseTopic(topic) // If that fails, the refusal says so.
	switch whole, index := name.Parent(); {
	case errors.Is(refusal, fault.Terminated):
		return fmt.Sprintf("the topic is terminated, and committed emits can go to no other; delete %s and create it again with the same partitions and schemas", whole)
	case errors.Is(refusal, fault.NotFound) && index >= 0:
		return fmt.Sprintf("the emits are committed to partition %d, which is gone; give %s as many partitions as it had, and delete it first if it has none", index, whole)
	}
	return refusal.Error()
}

// sendOut performs an emit. It waits.
func sendOut(ctx context.Context, to sender, from table, schemas registry, actor names.Keyed, outgoing []*records.Outgoing) error {
	var (
		messages = make([]forward.Message, 0, len(outgoing))
		parsed   = map[string]destination{}
		producer = actor.Subscription()
	)
	for _, o := range outgoing {
		e := o.Emit
		if _, known := parsed[e.Topic]; !known {
			name, err := names.ParseTopic(e.Topic)
			if err != nil {
				return fmt.Errorf("read the outbox: %w", err)
			}
			history, _ := schemas.Schemas(name)
			parsed[e.Topic] = destination{name, history}
		}
		at := parsed[e.Topic]
		version, err := at.version(e.SchemaFingerprint)
		if err != nil {
			return err
		}
		m := forward.Message{To: at.name, Forwarded: topics.Forwarded{Sequence: topics.Sequence{Entry: int64(o.Number)}}}
		if o.DeadLetter {
			m.Keep = names.DeadLetterSubscription
		}
		if o.Parts == nil {
			m.Header, m.Data = wire.Compose(producer, int64(o.Number), wire.Single{
				Key: e.Key, Payload: e.Payload, Properties: e.Properties, PublishTime: o.PublishTime, EventTime: e.EventTime, DeliverAt: e.DeliverAt,
				SchemaVersion: version,
			})
			messages = append(messages, m)
		}
		// Parts can be large, so each leaves before the next is read.
		for i := range o.Parts.GetCount() {
			part, err := from.Row(partRow(o.Parts, i))
			if err != nil {
				return err
			}
			if part == nil {
				continue
			}
			m.Sequence.Index = int32(i)
			// A redrive can bring the first part back before the last has left, and they are deleted by their old id.
			if m.Header, m.Data, err = wire.Annotate(part, string(o.Parts.Id), e.Properties); err != nil {
				return fmt.Errorf("read a stored part: %w", err)
			}
			if err := to.Try(ctx, append(messages, m)); err != nil {
				return err
			}
			messages = nil
		}
	}
	return to.Try(ctx, messages)
}
