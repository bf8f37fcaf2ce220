package broker

import (
	"context"
	"errors"
	"time"

	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/sleep"
)

const (
	// Patience is how long a request is held while its topic restarts or unloads.
	// A refusal would send the client into a backoff longer than most such waits.
	Patience   = 20 * time.Second
	firstPause = 2 * time.Millisecond
	maxPause   = 50 * time.Millisecond
)

// Pause returns how long to wait before the given retry, counted from 0.
func Pause(retry int) time.Duration { return min(firstPause<<min(retry, 16), maxPause) }

// patiently repeats attempt while it fails with fault.Unavailable, within Patience.
func patiently[T any](ctx context.Context, attempt func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	for retry := 0; ; retry++ {
		result, err := attempt(ctx)
		if !errors.Is(err, fault.Unavailable) {
			return result, err
		}
		if !sleep.For(ctx, Pause(retry)) {
			return result, err
		}
	}
}
