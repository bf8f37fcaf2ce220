package gateway

import (
	"context"
	"net"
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
func (c *connection) read(ctx context.Context) (kit.Done, error) {
	frames := wire.NewReader(patientReader{c.socket, c.patience()}, c.gateway.maxFrame())
	for {
		frame, err := frames.Next()
		if err != nil {
			return kit.Done{}, err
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
			return kit.Done{}, err
		}
		c.host.Post(func() { c.receive(b) })
		if err != nil {
			return kit.Done{}, err
		}
	}
}

// A patientReader fails when its socket has been silent for too long.
type patientReader struct {
	socket   net.Conn
	patience time.Duration
}

func (r patientReader) Read(p []byte) (int, error) {
	if err := r.socket.SetReadDeadline(time.Now().Add(r.patience)); err != nil {
		return 0, err
	}
	return r.socket.Read(p)
}
