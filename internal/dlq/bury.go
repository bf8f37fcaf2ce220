package dlq

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/forward"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/wire"
	"github.com/geminga-mq/geminga/internal/wire/pb"
	"github.com/geminga-mq/geminga/topics"
)

// producer is the name on the messages that are taken out of a batch.
const producer = "dead-letters"

// Bury stores a dead letter of the given incarnation of a topic.
func (o *Office) Bury(ctx context.Context, incarnation uint64, letter dispatchers.DeadLetter) error {
	sub := letter.Subscription
	entries, err := annotated(letter)
	if err != nil {
		return fmt.Errorf("dead letter %s of %s: %w", letter.ID, sub.Topic, err)
	}
	to, messages := sub.Topic.DeadLetters(sub.Name), make([]forward.Message, len(entries))
	for i, e := range entries {
		e.PublishTime = time.Now().UnixMilli() // A TTL counts from now.
		e.Sequence = topics.Sequence{Entry: int64(letter.Number), Index: int32(i)}
		messages[i] = forward.Message{To: to, Keep: names.DeadLetterSubscription, Forwarded: e}
	}
	if err := o.forwarder(incarnation, fmt.Sprint("dead letters/", sub.ID)).Send(ctx, messages); err != nil {
		return err
	}
	o.Log.Warn("dead letter", "topic", sub.Topic.String(), "subscription", sub.Name, "id", letter.ID.String(), "to", to.String())
	return nil
}

// annotated opens a batch, since clients show only its messages' own properties.
// One that cannot be opened goes whole.
func annotated(letter dispatchers.DeadLetter) (entries []topics.Forwarded, err error) {
	why := map[string]string{
		names.PropertyRealTopic: letter.Subscription.Topic.String(), names.PropertyRealSubscription: letter.Subscription.Name,
		names.PropertyOriginID: letter.ID.String(), names.PropertyAttempts: fmt.Sprint(letter.Redeliveries),
		names.PropertyCause: "it was nacked, or its consumer left with it, more often than the subscription's dead-letter policy allows",
	}
	batch := openBatch(letter.Data)
	if batch == nil {
		header, data, err := wire.Annotate(letter.Data, letter.Subscription.Topic.String(), why)
		return []topics.Forwarded{{Header: header, Data: data}}, err
	}
	for i, m := range batch {
		if letter.Messages == nil || letter.Messages.Has(int32(i)) {
			properties := map[string]string{}
			maps.Copy(properties, m.Properties)
			maps.Copy(properties, why)
			properties[names.PropertyOriginID] += fmt.Sprint(":", i)
			m.Properties = properties
			header, data := wire.Compose(producer, int64(letter.Number), m)
			entries = append(entries, topics.Forwarded{Header: header, Data: data})
		}
	}
	return entries, nil
}

// openBatch returns nil for an entry that is no batch, or is encrypted or malformed.
func openBatch(data []byte) []wire.Single {
	var metadata pb.Metadata
	if _, err := wire.Open(data, &metadata); err != nil || metadata.BatchSize == nil {
		return nil
	}
	batch, _ := wire.Unpack(data)
	return batch
}
