package shards

import (
	"context"
	"fmt"

	"github.com/geminga-mq/geminga/internal/forward"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/internal/wire"
	"github.com/geminga-mq/geminga/topics"
)

// A sender is a forward.Forwarder.
type sender interface {
	Try(context.Context, []forward.Message) error
}

// sendOut performs an emit. It waits.
func sendOut(ctx context.Context, to sender, from table, actor names.Keyed, outgoing []*records.Outgoing) error {
	var (
		messages = make([]forward.Message, 0, len(outgoing))
		parsed   = map[string]names.Topic{}
		producer = actor.Subscription()
	)
	for _, o := range outgoing {
		e := o.Emit
		if _, known := parsed[e.Topic]; !known {
			name, err := names.ParseTopic(e.Topic)
			if err != nil {
				return fmt.Errorf("read the outbox: %w", err)
			}
			parsed[e.Topic] = name
		}
		m := forward.Message{To: parsed[e.Topic], Forwarded: topics.Forwarded{Sequence: topics.Sequence{Entry: int64(o.Number)}}}
		if o.DeadLetter {
			m.Keep = names.DeadLetterSubscription
		}
		if o.Parts == nil {
			m.Header, m.Data = wire.Compose(producer, int64(o.Number), wire.Single{
				Key: e.Key, Payload: e.Payload, Properties: e.Properties, PublishTime: o.PublishTime, EventTime: e.EventTime, DeliverAt: e.DeliverAt,
				SchemaVersion: e.SchemaVersion,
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
			if m.Header, m.Data, err = wire.Annotate(part, e.Properties); err != nil {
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
