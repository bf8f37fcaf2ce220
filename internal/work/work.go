package work

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/geminga-mq/geminga/internal/names"
)

// Limits and defaults.
const (
	DefaultShards = 4
	MaxShards     = 256
	MaxInputs     = 64
	DefaultWindow = 512
	MaxWindow     = 16_384

	// maxState is the most bytes of one key's state.
	maxState = 1 << 20
	// MaxTimers is the most timers of one key, and MaxTimer the most bytes of the
	// name and properties of one.
	MaxTimers = 1000
	MaxTimer  = 1 << 10
	// maxEmits is the most emits of a Result, and maxFailure the most bytes of its Failure.
	maxEmits   = 10_000
	maxFailure = 8 << 10
	// MaxResult is the most bytes of a Result, as SizeVT counts them.
	MaxResult = 6 << 20
)

// A Node is where a worker gets its turns: a [Client], or the node that it runs in.
type Node interface {
	// Join declares an actor, and returns the stream of its turns. The context
	// bounds only the joining. A *[Refusal] says whether to try again; after any
	// other error, do.
	Join(ctx context.Context, d *Declaration) (*Stream, error)
	// Get returns a key's committed state, or nil if it has none.
	Get(ctx context.Context, actor, key string) (*State, error)
	// Schema returns the text of a version of a topic's schema.
	Schema(ctx context.Context, topic names.Topic, version int64) (string, error)
}

// A Worker handles an actor's turns until ctx ends, and then drains.
type Worker func(ctx context.Context, node Node, log *slog.Logger) error

// A Hosted is a keyed actor that a node can run itself: a [Worker], or a type that
// embeds one. The method is unexported to keep it out of that type's API.
type Hosted interface{ worker() Worker }

func (w Worker) worker() Worker { return w }

// Run runs the worker of h.
func Run(ctx context.Context, h Hosted, node Node, log *slog.Logger) error {
	return h.worker()(ctx, node, log)
}

func (r *Refusal) Error() string { return r.Reason }

// Check says why a node would not take r, which may emit messages of up to
// maxMessage bytes.
func (r *Result) Check(maxMessage int64) error {
	if n := len(r.State.GetData()); n > maxState {
		return fmt.Errorf("the state has %d bytes, and the limit is %d; spread it over more keys", n, maxState)
	}
	for _, t := range r.Timers {
		if n := t.SizeVT(); t.Name == "" || n > MaxTimer {
			return fmt.Errorf("timer %.80q has %d bytes; give it a name, and at most %d bytes with its properties", t.Name, n, MaxTimer)
		}
	}
	if n := r.Failure.SizeVT(); n > maxFailure {
		return fmt.Errorf("the failure's cause and properties have %d bytes, and the limit is %d; shorten them", n, maxFailure)
	}
	if len(r.Emits) > maxEmits {
		return fmt.Errorf("the turn emits %d messages, and the limit is %d; emit fewer in one turn", len(r.Emits), maxEmits)
	}
	for _, e := range r.Emits {
		if n := e.SizeVT(); int64(n) > maxMessage {
			return fmt.Errorf("a message for %.200s has %d bytes, over broker.max_message_size (%d); emit smaller ones", e.Topic, n, maxMessage)
		}
	}
	if n := r.SizeVT(); n > MaxResult {
		return fmt.Errorf("the turn's state and messages have %d bytes, and the limit is %d; emit less in one turn", n, MaxResult)
	}
	return nil
}
