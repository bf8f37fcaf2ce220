package observe

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/broker"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/wire"
	"github.com/geminga-mq/geminga/internal/wire/pb"
	"github.com/geminga-mq/geminga/topics"
)

const (
	// MaxPeek is the most messages of one Peek.
	MaxPeek = 100
	// maxShown is the most of a payload that is shown, in bytes.
	maxShown = 4 << 10
)

// A Message is one that a subscription has not acked.
type Message struct {
	// ID is ledger:entry, and in a batch also :index.
	ID        string    `json:"id"`
	Key       string    `json:"key"`
	Published time.Time `json:"published"`
	// Age is in seconds since Published, which is by the producer's clock.
	Age          float64   `json:"age_seconds"`
	DeliverAt    time.Time `json:"deliver_at,omitzero"`
	Holder       *Holder   `json:"holder,omitempty"`
	Redeliveries uint32    `json:"redeliveries"`
	// Content is nil in an Explanation.
	Content *Content `json:"content,omitempty"`
}

// A Holder is the consumer that a message has been sent to.
type Holder struct {
	Name    string `json:"name"`
	Address string `json:"address"`
}

// Content is the start of a payload, in a form that people can read.
type Content struct {
	// Form says what Text is: "text", "hex", or "none" if the payload cannot be had.
	Form       string            `json:"form"`
	Text       string            `json:"text"`
	Size       int               `json:"size"`
	Cut        bool              `json:"cut"`
	Properties map[string]string `json:"properties,omitempty"`
	// Problem says why the payload is not shown, or not decoded by its schema.
	Problem string `json:"problem,omitempty"`
}

// Peek returns a subscription's oldest unacked messages, and changes nothing.
func (o *Observer) Peek(ctx context.Context, topic names.Topic, subscription string, limit int) ([]Message, error) {
	ctx, cancel := context.WithTimeout(ctx, broker.Patience)
	defer cancel()
	found, err := o.diagnose(ctx, topic, subscription, limit)
	if err != nil {
		return nil, err
	}
	var messages []Message
	for _, unacked := range found.Oldest {
		more, err := o.messagesOf(ctx, topic, unacked, limit-len(messages))
		// An entry may be acked and trimmed meanwhile.
		if err != nil && !errors.Is(err, fault.NotFound) {
			return nil, err
		}
		if messages = append(messages, more...); len(messages) == limit {
			break
		}
	}
	return messages, nil
}

// firstOf returns nil if the entry cannot be read.
func (o *Observer) firstOf(ctx context.Context, topic names.Topic, unacked dispatchers.Outstanding) *Message {
	messages, err := o.messagesOf(ctx, topic, unacked, 1)
	if err != nil || len(messages) == 0 {
		return nil
	}
	messages[0].Content = nil
	return &messages[0]
}

func (o *Observer) messagesOf(ctx context.Context, topic names.Topic, unacked dispatchers.Outstanding, limit int) (messages []Message, err error) {
	e, err := broker.Ask[entry.Entry](ctx, o.broker, topic, topics.Fetch{ID: unacked.ID})
	if err != nil {
		return nil, err
	}
	published := time.UnixMilli(clampTime(e.PublishTime)).UTC()
	whole := Message{ID: unacked.ID.String(), Published: published, Age: max(time.Since(published), 0).Seconds(), Redeliveries: unacked.Redeliveries}
	if e.DeliverAt != 0 {
		whole.DeliverAt = time.UnixMilli(clampTime(e.DeliverAt)).UTC()
	}
	if c := unacked.Holder; c != nil {
		whole.Holder = &Holder{c.Client.Name, c.Client.Address}
	}
	members, err := unpack(e)
	if err != nil {
		var metadata pb.Metadata
		payload, _ := wire.Open(e.Data, &metadata) // Without metadata there is just no key.
		whole.Key, whole.Content = wire.KeyOf(&metadata), &Content{Form: "none", Problem: err.Error(), Size: len(payload)}
		return []Message{whole}, nil
	}
	for i, member := range members {
		if len(messages) < limit && (unacked.Left == nil || unacked.Left.Has(int32(i))) {
			m := whole
			if m.Key = member.Key; e.Batch {
				m.ID += fmt.Sprint(":", i)
			}
			m.Content = o.contentOf(ctx, topic, member)
			messages = append(messages, m)
		}
	}
	return messages, nil
}

// clampTime keeps a client's Unix milliseconds within the years that JSON can carry.
func clampTime(ms int64) int64 {
	return min(max(ms, 0), time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC).UnixMilli())
}

func unpack(e entry.Entry) ([]wire.Single, error) {
	if e.Chunk.Count > 1 {
		return nil, fmt.Errorf("this is chunk %d of %d of a larger message", e.Chunk.Index+1, e.Chunk.Count)
	}
	return wire.Unpack(e.Data)
}

// contentOf decodes a payload by its schema, if it has one.
func (o *Observer) contentOf(ctx context.Context, topic names.Topic, m wire.Single) *Content {
	c := &Content{Form: "hex", Size: len(m.Payload), Properties: m.Properties}
	payload, err := o.broker.Decode(ctx, topic, m.SchemaVersion, m.Payload)
	if err != nil {
		payload, c.Problem = m.Payload, err.Error()
	}
	shown := payload[:min(len(payload), maxShown)]
	if c.Cut = len(payload) > maxShown; !utf8.Valid(payload) {
		c.Text = hex.Dump(shown)
		return c
	}
	for !utf8.Valid(shown) {
		shown = shown[:len(shown)-1]
	}
	c.Form, c.Text = "text", string(shown)
	return c
}
