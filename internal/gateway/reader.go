package gateway

import (
	"context"
	"errors"
	"net"
	"os"
	"sync"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/wire"
)

const (
	maxBatchFrames = 1024
	frameOverhead  = 256
	// maxBatchCost bounds what the frames after a batch's first can cost.
	maxBatchCost = 1 << 20
)

// A batch is the frames of one socket read. Their credit is the actor's to give back.
type batch struct{ frames []wire.Frame }

var batches = sync.Pool{New: func() any { return new(batch) }}

func (b *batch) recycle() {
	clear(b.frames)
	b.frames = b.frames[:0]
	batches.Put(b)
}

func cost(f *wire.Frame) int64 { return int64(f.Size) + frameOverhead }

// read feeds the actor until the socket ends or breaks the protocol.
func (c *connection) read(ctx context.Context) (_ kit.Done, err error) {
	source := &patientReader{socket: c.socket, patience: c.patience(), began: time.Now(), limit: HandshakeTime}
	frames := wire.NewReader(source, MaxHello)
	err = c.greet(ctx, frames)
	for frames.SetLimit(c.gateway.maxFrame()); err == nil; {
		err = c.readBatch(ctx, frames, source)
	}
	return kit.Done{}, err
}

func (c *connection) readBatch(ctx context.Context, frames *wire.Reader, source *patientReader) error {
	source.expect(0, nil)
	size, err := frames.NextSize()
	if err != nil {
		return err
	}
	source.expect(FrameTime, nil)
	if room := c.gateway.room; size > largeFrame {
		// A client that is behind must not keep room while it waits for its own credit.
		if err := c.credit.awaitOwn(ctx); err != nil {
			return err
		}
		if err := room.take(ctx, size); err != nil {
			return err
		}
		defer room.bytes.Release(size)
		c.credit.endWait()
		source.expect(FrameTime, room)
	}
	frame, err := frames.Next()
	if err != nil {
		return err
	}
	b := batches.Get().(*batch)
	var total int64
	for err == nil {
		b.frames, total = append(b.frames, frame), total+cost(&frame)
		if !frames.Ready() || len(b.frames) == maxBatchFrames {
			break
		}
		frame, err = frames.Next()
	}
	if err := c.credit.take(ctx, total); err != nil {
		return err
	}
	c.host.Post(func() { c.receive(b) })
	return err
}

// A patientReader fails when its socket has been silent for too long, or is too
// slow with a frame.
type patientReader struct {
	socket   net.Conn
	patience time.Duration
	// The frame under way has limit from began, which the first read for it sets.
	// Between frames limit is zero.
	began time.Time
	limit time.Duration
	// holds is set while the frame has room.
	holds *room
}

func (r *patientReader) expect(limit time.Duration, holds *room) {
	r.began, r.limit, r.holds = time.Time{}, limit, holds
}

func (r *patientReader) Read(p []byte) (int, error) {
	now := time.Now()
	if r.began.IsZero() {
		r.began = now
	}
	end := now.Add(r.patience)
	if r.limit > 0 {
		end = earlier(end, r.began.Add(r.limit))
	}
	crowded := func() bool { return r.holds.waiting.Load() > 0 }
	for r.holds != nil && now.Add(crowdedPause).Before(end) {
		if crowded() && now.Sub(r.began) > crowdedFrameTime {
			return 0, os.ErrDeadlineExceeded
		}
		n, err := r.readUntil(p, now.Add(crowdedPause))
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
		if crowded() {
			// The pause may have been the node's own, so it looks once more.
			return r.readUntil(p, time.Now().Add(crowdedPause/10))
		}
		now = time.Now()
	}
	return r.readUntil(p, end)
}

func (r *patientReader) readUntil(p []byte, deadline time.Time) (int, error) {
	if err := r.socket.SetReadDeadline(deadline); err != nil {
		return 0, err
	}
	return r.socket.Read(p)
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}
