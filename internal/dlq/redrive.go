package dlq

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/broker"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/forward"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/wire"
	"github.com/geminga-mq/geminga/internal/wire/pb"
	"github.com/geminga-mq/geminga/topics"
)

// redriveTime is when a redrive reports, so that its caller can show progress.
const redriveTime = 2 * time.Second

// A Redrive asks for a dead-letter topic's oldest entries to be sent again.
type Redrive struct {
	From names.Topic
	// To, unless it is zero, takes them in place of the topics that they came from.
	To    names.Topic
	Limit int
	// May returns why the caller must not send to a topic. Whoever could send to
	// From has written its messages' origins.
	May func(target names.Topic) error
	// MayLookUp returns why the caller must not see a topic's schemas.
	MayLookUp func(origin names.Topic) error
}

// Redriven is how far a redrive has got. It counts entries.
type Redriven struct {
	Redriven int `json:"redriven"`
	// More says that it has stopped with entries left, at its limit or to report.
	More bool `json:"more"`
}

// Redrive sends entries on and acks them, one at a time. Its target takes each
// once, however often it is cut short and repeated.
func (o *Office) Redrive(ctx context.Context, r Redrive) (done Redriven, err error) {
	if err := o.check(ctx, r); err != nil {
		return done, err
	}
	keep := topics.NewSubscription{Name: names.DeadLetterSubscription, Durable: true, Start: entry.Earliest}
	if err := o.Broker.Tell(ctx, r.From, topics.CreateSubscription{Subscription: keep}); err != nil && !errors.Is(err, fault.Exists) {
		return done, err
	}
	source, err := o.Broker.Catalog.View().Topic(r.From)
	if err != nil {
		return done, err
	}
	var last dispatchers.Place
	for began := time.Now(); ; done.Redriven++ {
		next, err := broker.AskSubscription[dispatchers.Place](ctx, o.Broker, r.From, keep.Name, dispatchers.Unacked{})
		if done.More = next.Found; err != nil || !next.Found || done.Redriven >= r.Limit || done.Redriven > 0 && time.Since(began) > redriveTime {
			return done, err
		}
		if next == last { // Its Discard has spared it.
			return done, fault.New(fault.InUse, "message %s of %s is redriven, but a transaction has an ack of it pending; end that, and redrive again", last.ID, r.From)
		}
		last = next
		// After a seek the target's mark would pass over letters that it has never had.
		stream := fmt.Sprint("redrive/", next.Subscription, "/", next.Seeks)
		if err := o.redrive(ctx, r, o.forwarder(source.Key.Incarnation, stream), next); err != nil {
			return done, err
		}
	}
}

// check comes before the subscription is made, which would keep all of From's messages.
func (o *Office) check(ctx context.Context, r Redrive) error {
	switch {
	case r.From.System():
		return errSystem(r.From)
	case r.To == r.From:
		return fault.New(fault.Invalid, "%s cannot be redriven to itself; name another target", r.From)
	case r.To != (names.Topic{}):
		if err := r.permits(r.To); err != nil {
			return err
		}
		_, err := o.Broker.Bundle(ctx, r.To)
		return err
	case !r.From.HoldsDeadLetters():
		return fault.New(fault.Invalid, "%s is no dead-letter topic: `geminga dlq list` shows those, or name a target", r.From)
	}
	return nil
}

func (r Redrive) permits(target names.Topic) error {
	if err := r.May(target); err != nil || !target.System() {
		return err
	}
	return errSystem(target)
}

func errSystem(topic names.Topic) error {
	return fault.New(fault.NotAllowed, "%s is a system topic, which the node keeps for its own use; name another", topic)
}

func (o *Office) redrive(ctx context.Context, r Redrive, f *forward.Forwarder, at dispatchers.Place) error {
	id := at.ID
	letter, err := broker.Ask[entry.Entry](ctx, o.Broker, r.From, topics.Fetch{ID: id})
	if err != nil {
		return err
	}
	var messages []forward.Message
	for i, m := range addressed(letter) {
		numberedBy := r.From
		if m.buried {
			numberedBy = m.To
		}
		if r.To != (names.Topic{}) {
			m.To = r.To
		}
		if m.To == (names.Topic{}) || m.To == r.From {
			return fault.New(fault.Invalid, "message %s of %s names no other topic in its property %s; name a target, or skip it",
				id, r.From, names.PropertyRealTopic)
		}
		if err := r.permits(m.To); err != nil {
			return err
		}
		if m.Data, err = o.renumbered(ctx, r, m.Data, numberedBy, m.To); err != nil {
			return fmt.Errorf("message %s of %s: %w", id, r.From, err)
		}
		m.PublishTime = time.Now().UnixMilli() // The target's TTL counts from now.
		m.Sequence = topics.Sequence{Ledger: id.Ledger, Entry: id.Entry, Index: int32(i)}
		messages = append(messages, m.Message)
	}
	if err := sendWithin(ctx, f, messages); err != nil {
		return err
	}
	return o.Broker.Discard(ctx, r.From, names.DeadLetterSubscription, dispatchers.Discard{Before: entry.ID{Ledger: id.Ledger, Entry: id.Entry + 1}, AsOf: at})
}

// sendWithin gives up on a target that goes on refusing, and says why.
func sendWithin(ctx context.Context, f *forward.Forwarder, messages []forward.Message) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer time.AfterFunc(broker.Patience/2, func() {
		if b := f.Blocked(); b != nil {
			cancel(fault.New(fault.NotAllowed, "%s takes no messages: %s", b.Topic, b.Cause))
		}
	}).Stop()
	if f.Send(ctx, messages) != nil {
		return context.Cause(ctx)
	}
	return nil
}

// A parcel is one of a dead letter's messages.
type parcel struct {
	forward.Message
	// buried says that a node has copied it from its origin, with the number that its
	// schema has there. A client's letter has the dead-letter topic's number.
	buried bool
}

// addressed returns a dead letter's messages, each for the topic that it came from, if it says.
func addressed(letter entry.Entry) (messages []parcel) {
	var (
		metadata pb.Metadata
		outer    string
		whole    = parcel{Message: forward.Message{Forwarded: topics.Forwarded{Header: letter.Header, Data: letter.Data}}}
	)
	_, _ = wire.Open(letter.Data, &metadata) // What cannot be read has no origin.
	for _, p := range metadata.Properties {
		if p.Key == names.PropertyRealTopic {
			outer = p.Value
		}
		whole.buried = whole.buried || p.Key == names.PropertyCause
	}
	whole.To, _ = names.ParseTopic(outer)
	batch := openBatch(letter.Data)
	if batch == nil {
		return []parcel{whole}
	}
	// A keyed actor buries a large batch whole, and names the origin outside. The Go
	// client merely repeats the first message's properties there.
	wentWhole := outer != "" && outer != batch[0].Properties[names.PropertyRealTopic]
	for _, m := range batch {
		one := whole
		if !wentWhole {
			one.To, _ = names.ParseTopic(m.Properties[names.PropertyRealTopic])
			_, one.buried = m.Properties[names.PropertyCause]
		}
		one.Header, one.Data = wire.Compose(producer, 0, m)
		messages = append(messages, one)
	}
	return messages
}
