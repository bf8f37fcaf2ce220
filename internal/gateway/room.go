package gateway

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// largeFrame is the size above which a frame needs room before it is read.
	largeFrame = 128 << 10
	// FrameTime is how long a client has to finish a frame that it has begun.
	FrameTime = 2 * time.Minute
	// While others wait for room, the sender of a large frame may pause for
	// crowdedPause, and has crowdedFrameTime in all.
	crowdedPause     = 2 * time.Second
	crowdedFrameTime = 30 * time.Second
)

// room bounds the memory of large frames that are still arriving. Credit cannot:
// it is taken only for a whole frame, so that a slow sender holds none.
type room struct {
	bytes   *semaphore.Weighted
	waiting atomic.Int64
}

func (r *room) take(ctx context.Context, n int64) error {
	if r.bytes.TryAcquire(n) {
		return nil
	}
	r.waiting.Add(1)
	defer r.waiting.Add(-1)
	return r.bytes.Acquire(ctx, n)
}
