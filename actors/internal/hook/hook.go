// Package hook lets package actortest reach into package actors, which would
// otherwise have to export these to everyone. It is no API.
package hook

import (
	"context"
	"log/slog"
	"time"

	"github.com/geminga-mq/geminga/internal/work"
)

// A Player runs one actor's handlers in the caller's goroutine.
type Player struct {
	Name  string
	Keyed bool
	// FromLatest leaves out what a new input holds already.
	FromLatest bool
	// Reads reports whether the topic of that full name is an input.
	Reads func(topic string) bool
	// Play runs a turn. That of a plain consumer has one message and no state.
	Play  func(ctx context.Context, turn *work.Turn) *work.Result
	Close func()
}

// A Broker stands in for a node.
type Broker interface {
	Publish(m *work.Emit) error
	Get(ctx context.Context, actor, key string) (*work.State, error)
}

// Package actors sets these. It imports this one, so its types are `any` here.
var (
	// Open starts an actors.Actor.
	Open func(actor any, now func() time.Time, log *slog.Logger) (Player, error)
	// Connect returns an *actors.System that can send and get, and cannot run.
	Connect func(Broker) any
	// Encode encodes a value, and Decode fills what target points to, by their types' codecs.
	Encode func(value any) ([]byte, error)
	Decode func(data []byte, target any) error
)
