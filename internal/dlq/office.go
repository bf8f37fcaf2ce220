package dlq

import (
	"log/slog"

	"github.com/geminga-mq/geminga/internal/broker"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/forward"
	"github.com/geminga-mq/geminga/topics"
)

// An Office handles a node's dead letters. Any goroutine may use it.
type Office struct {
	Broker *broker.Broker
	// Refusal says why the node takes no sends at the moment, or returns nil.
	Refusal func() *fault.Error
	Log     *slog.Logger
}

func (o *Office) forwarder(incarnation uint64, stream string) *forward.Forwarder {
	return &forward.Forwarder{Broker: o.Broker, Source: topics.Source{Incarnation: incarnation, Stream: stream}, Refusal: o.Refusal, Log: o.Log}
}
