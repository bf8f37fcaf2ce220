package gateway

import (
	"context"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/session"
	"github.com/geminga-mq/geminga/internal/sleep"
	"github.com/geminga-mq/geminga/internal/wire"
)

const (
	// Data of at least minUncopied bytes is written from where it lies.
	minUncopied = 8 << 10
	maxCopied   = 128 << 10
	// maxWrite is how many bytes a client must read within the patience.
	maxWrite = 1 << 20
)

// An output is encoded replies, or else entries for a consumer.
type output struct {
	replies []byte

	deliver    dispatchers.Deliver
	consumer   uint64
	partition  int
	dispatcher kit.PID
}

// A writer takes outputs from the actor, and writes them on a goroutine.
// Credits and windows bound its queue.
type writer struct {
	conn *connection

	mu     sync.Mutex
	queue  []output
	closed bool
	wake   chan struct{}
}

func (w *writer) put(o output) {
	w.conn.credit.owe(int64(len(o.replies)))
	w.mu.Lock()
	w.queue = append(w.queue, o)
	w.mu.Unlock()
	sleep.Wake(w.wake)
}

// discard drops a closed consumer's deliveries, which no window bounds any more.
func (w *writer) discard(id session.ID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.queue = slices.DeleteFunc(w.queue, func(o output) bool { return o.deliver.Session == id })
}

// close makes run return once all is written.
func (w *writer) close() {
	w.mu.Lock()
	w.closed = true
	w.mu.Unlock()
	sleep.Wake(w.wake)
}

func (w *writer) run(ctx context.Context) (kit.Done, error) {
	var outputs []output
	for {
		select {
		case <-ctx.Done():
			return kit.Done{}, ctx.Err()
		case <-w.wake:
		}
		w.mu.Lock()
		outputs, w.queue = w.queue, outputs[:0]
		closed := w.closed
		w.mu.Unlock()
		if err := w.write(outputs); err != nil || closed {
			return kit.Done{}, err
		}
		w.written(outputs)
		clear(outputs)
	}
}

func (w *writer) write(outputs []output) error {
	g := gatherers.Get().(*gatherer)
	defer gatherers.Put(g)
	g.socket, g.patience, g.err = w.conn.socket, w.conn.patience(), nil
	for i := range outputs {
		o := &outputs[i]
		g.add(o.replies)
		for _, d := range o.deliver.Deliveries {
			g.copied = wire.AppendMessage(g.copied, wire.Message{
				Consumer: o.consumer, ID: d.ID, Partition: o.partition,
				Redeliveries: d.Redeliveries, Left: d.Left, Epoch: o.deliver.Epoch, DataSize: len(d.Data),
			})
			g.add(d.Data)
		}
	}
	g.flush()
	return g.err
}

func (w *writer) written(outputs []output) {
	c := w.conn
	for i := range outputs {
		o := &outputs[i]
		c.credit.owe(-int64(len(o.replies)))
		if o.deliver.Bytes > 0 {
			c.host.System().Send(o.dispatcher, dispatchers.Drained{
				Session: c.session(o.deliver.Session), Bytes: o.deliver.Bytes, Window: c.gateway.window(),
			})
		}
	}
}

// A gatherer makes few system calls of many pieces. Its first error sticks.
type gatherer struct {
	socket   net.Conn
	patience time.Duration
	err      error

	pieces net.Buffers
	size   int // of the pieces
	copied []byte
	cut    int // copied is among the pieces up to here
}

var gatherers = sync.Pool{New: func() any { return &gatherer{copied: make([]byte, 0, maxCopied+2*minUncopied)} }}

func (g *gatherer) add(data []byte) {
	if len(data) < minUncopied {
		g.copied = append(g.copied, data...)
	} else {
		g.pieces, g.cut = append(g.pieces, g.copied[g.cut:], data), len(g.copied)
		g.size += len(data)
	}
	if len(g.copied) >= maxCopied || g.size >= maxWrite {
		g.flush()
	}
}

func (g *gatherer) flush() {
	g.pieces = append(g.pieces, g.copied[g.cut:])
	if g.err == nil && g.size+len(g.copied) > 0 {
		if g.err = g.socket.SetWriteDeadline(time.Now().Add(g.patience)); g.err == nil {
			pieces := g.pieces // WriteTo uses up its receiver.
			_, g.err = pieces.WriteTo(g.socket)
		}
	}
	clear(g.pieces)
	g.pieces, g.size, g.copied, g.cut = g.pieces[:0], 0, g.copied[:0], 0
}
