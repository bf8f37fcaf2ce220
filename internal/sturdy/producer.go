// Package sturdy keeps faults of Pulsar's Go client from ending the process, or losing a message. It is no API.
//
// The client closes a producer by itself when it finds the topic deleted or terminated,
// or the producer fenced. A send that is under way then, as one that waits for room in
// the queue always is, panics at a closed channel.
package sturdy

import (
	"context"
	"errors"
	"runtime"
	"slices"

	"github.com/apache/pulsar-client-go/pulsar"
)

// CreateProducer returns a producer that fails such a send with pulsar.ErrProducerClosed.
func CreateProducer(client pulsar.Client, opts pulsar.ProducerOptions) (pulsar.Producer, error) {
	p, err := client.CreateProducer(opts)
	if err != nil {
		return nil, err
	}
	return producer{p}, nil
}

// GivenUp reports whether a send has failed because the client has closed its producer.
func GivenUp(err error) bool {
	return slices.ContainsFunc([]error{pulsar.ErrProducerClosed, pulsar.ErrTopicNotfound, pulsar.ErrTopicTerminated, pulsar.ErrProducerFenced},
		func(cause error) bool { return errors.Is(err, cause) })
}

type producer struct{ pulsar.Producer }

func (p producer) Send(ctx context.Context, m *pulsar.ProducerMessage) (id pulsar.MessageID, err error) {
	defer ifClosed(func() { err = pulsar.ErrProducerClosed })
	return p.Producer.Send(ctx, m)
}

func (p producer) SendAsync(ctx context.Context, m *pulsar.ProducerMessage, done func(pulsar.MessageID, *pulsar.ProducerMessage, error)) {
	defer ifClosed(func() { done(nil, m, pulsar.ErrProducerClosed) })
	p.Producer.SendAsync(ctx, m, done)
}

func (p producer) Close() {
	defer ifClosed(func() {})
	p.Producer.Close()
}

// ifClosed must be deferred. It lets any other panic go on.
func ifClosed(then func()) {
	cause := recover()
	if err, ok := cause.(runtime.Error); ok && err.Error() == "send on closed channel" {
		then()
	} else if cause != nil {
		panic(cause)
	}
}
