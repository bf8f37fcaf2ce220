package actors

import (
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/geminga-mq/geminga/internal/names"
)

// maxCause is how much of an error's text a dead letter carries, in bytes.
const maxCause = 1024

// causeOf returns text that any client accepts as a property.
func causeOf(err error) string {
	text := err.Error()
	return strings.ToValidUTF8(text[:min(len(text), maxCause)], "?")
}

// causeProperties say where a dead letter came from and why it failed.
func (d *definition) causeProperties(m Message[[]byte], id, cause string) map[string]string {
	properties := map[string]string{
		names.PropertyRealSubscription: d.localName(), names.PropertyOriginID: id,
		names.PropertyCause: cause, names.PropertyAttempts: strconv.Itoa(m.Attempt),
	}
	if m.Topic != "" { // A timer has none, and so cannot be redriven.
		properties[names.PropertyRealTopic] = m.Topic
	}
	if len(m.schemaVersion) == 8 {
		properties[names.PropertySchemaVersion] = strconv.FormatUint(binary.BigEndian.Uint64(m.schemaVersion), 10)
	}
	return properties
}

// keepDeadLetters gives topic a subscription, without which it would keep nothing.
func keepDeadLetters(client pulsar.Client, topic string) error {
	consumer, err := client.Subscribe(pulsar.ConsumerOptions{
		Topic: topic, SubscriptionName: names.DeadLetterSubscription, Type: pulsar.Shared,
		SubscriptionInitialPosition: pulsar.SubscriptionPositionEarliest,
		ReceiverQueueSize:           1, MessageChannel: make(chan pulsar.ConsumerMessage),
	})
	switch {
	case err == nil:
		defer consumer.Close()
		// The client logs errors if a consumer is closed before it has asked for
		// messages. A round trip gives it the time, whatever the answer.
		_, _ = consumer.GetLastMessageIDs()
	case strings.Contains(err.Error(), "ConsumerBusy"):
		// Someone is reading it, so it exists. The client gives the code only as text.
	default:
		return fmt.Errorf("create the subscription %q: %w", names.DeadLetterSubscription, err)
	}
	return nil
}

// keep follows the storing of a dead letter. If the topic was deleted meanwhile, the
// producer has created it anew with no subscription, and only a new ledger shows that.
func (o *outlet) keep(ctx context.Context, client pulsar.Client, stored pulsar.MessageID) error {
	select {
	case o.turn <- struct{}{}:
		defer func() { <-o.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if len(o.ledgers) > 0 && o.ledgers[stored.PartitionIdx()] != stored.LedgerID() {
		if err := keepDeadLetters(client, o.topic); err != nil {
			return err
		}
	}
	o.ledgers[stored.PartitionIdx()] = stored.LedgerID()
	return nil
}

// bury sends a job's message to its dead-letter topic.
func (c *consumption) bury(ctx context.Context, j *job) error {
	m := c.message(j)
	topic := deadLetterTopic(m.Topic, c.name)
	properties := map[string]string{}
	maps.Copy(properties, m.Properties)
	maps.Copy(properties, c.causeProperties(m, j.received.ID().String(), j.cause))
	err := c.system.outlets.send(ctx, outletKey{topic: topic, deadLetters: true}, &pulsar.ProducerMessage{
		Payload: m.Value, Key: m.Key, OrderingKey: j.received.OrderingKey(), EventTime: m.EventTime, Properties: properties,
	})
	if err != nil {
		return fmt.Errorf("send to %s: %w", topic, err)
	}
	return nil
}
