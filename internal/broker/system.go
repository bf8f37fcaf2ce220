package broker

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/wire"
	"github.com/geminga-mq/geminga/topics"
)

// systemProducer is the producer's name on what the node itself publishes.
const systemProducer = "geminga"

// systemTopic creates a system topic on its first use, and returns its incarnation.
func (b *Broker) systemTopic(ctx context.Context, name names.Topic) (uint64, error) {
	if _, err := b.Catalog.View().Topic(name); err != nil {
		if err := b.ensure(ctx, catalog.CreateTopic{Name: name}); err != nil {
			return 0, err
		}
	}
	topic, err := b.Catalog.View().Topic(name)
	return topic.Key.Incarnation, err
}

// publish stores a message, unless its source has stored one with that number or a higher.
func (b *Broker) publish(ctx context.Context, to names.Topic, from topics.Source, number int64, m wire.Single) error {
	m.PublishTime = time.Now().UnixMilli()
	header, data := wire.Compose(systemProducer, number, m)
	return b.Tell(ctx, to, topics.Forward{Source: from, Entries: []topics.Forwarded{{Sequence: topics.Sequence{Entry: number}, Header: header, Data: data}}})
}

// CheckHealth stores a message on a node's heartbeat topic, and reads it back.
func (b *Broker) CheckHealth(ctx context.Context, node string) error {
	name := names.Heartbeat(node)
	if _, err := b.Catalog.View().Namespace(names.System); err != nil {
		if err := b.ensureNamespace(ctx, catalog.CreateNamespace{Name: names.System, Bundles: b.Bundles}); err != nil {
			return err
		}
	}
	incarnation, err := b.systemTopic(ctx, name)
	if err != nil {
		return err
	}
	// Beats are numbered by their place, so checks that overlap can share one.
	before, err := b.Stats(ctx, name)
	if err != nil {
		return err
	}
	beat := wire.Single{Payload: strconv.AppendInt(nil, before.Added, 10)}
	if err := b.publish(ctx, name, topics.Source{Incarnation: incarnation}, before.Added, beat); err != nil {
		return err
	}
	read, err := b.lastMessage(ctx, name)
	if err != nil {
		return err
	}
	if number, err := strconv.ParseInt(string(read.Payload), 10, 64); err != nil || number < before.Added {
		return fmt.Errorf("%s was sent beat %d, and gives back %.40q", name, before.Added, read.Payload)
	}
	return nil
}

func (b *Broker) lastMessage(ctx context.Context, name names.Topic) (wire.Single, error) {
	tail, err := Ask[topics.Tail](ctx, b, name, topics.Last{})
	if err != nil {
		return wire.Single{}, err
	}
	last, err := Ask[entry.Entry](ctx, b, name, topics.Fetch{ID: tail.ID})
	if err != nil {
		return wire.Single{}, err
	}
	messages, err := wire.Unpack(last.Data)
	if err != nil {
		return wire.Single{}, err
	}
	return messages[len(messages)-1], nil
}
