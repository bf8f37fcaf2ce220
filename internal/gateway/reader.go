package gateway

import (
	"context"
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
