package work

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxFromNode leaves room for a message that was joined from chunks.
	maxFromNode = 80 << 20
	// MaxFromWorker is the largest frame that a node reads.
	MaxFromWorker = 2 * MaxResult

	// maxPooled is the largest buffer that is kept for another frame.
	maxPooled = 2 << 20

	heartbeat = 3 * time.Second
	// silence is how long a peer may send nothing before it counts as dead.
	silence = 30 * time.Second
)

var errSilent = errors.New("the other end of the worker's stream has gone silent")

// A Conn carries frames, and heartbeats of its own. One goroutine reads it; any
// may write to it or close it.
type Conn struct {
	raw    io.ReadWriteCloser
	in     *bufio.Reader
	limit  int
	silent atomic.Bool

	writing sync.Mutex
	closing sync.Once
	closed  chan struct{}
}

// NewConn takes raw over. It reads frames of up to limit bytes.
func NewConn(raw io.ReadWriteCloser, limit int) *Conn {
	c := &Conn{raw: raw, in: bufio.NewReaderSize(raw, 64<<10), limit: limit, closed: make(chan struct{})}
	go c.beat()
	return c
}

func (c *Conn) beat() {
	ticker := time.NewTicker(heartbeat)
	defer ticker.Stop()
	for {
		select {
		case <-c.closed:
			return
		case <-ticker.C:
			_ = c.Write(nil) // The reader learns of a failure.
		}
	}
}

// buffers are shared, so that a stream holds none while it is idle.
var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func recycle(buf *bytes.Buffer) {
	if buf.Cap() <= maxPooled {
		buf.Reset()
		buffers.Put(buf)
	}
}

// Read lends decode the next frame that is no heartbeat.
func (c *Conn) Read(decode func(frame []byte) error) error {
	for {
		watchdog := time.AfterFunc(silence, func() {
			c.silent.Store(true)
			c.Close()
		})
		frame, err := readFrame(c.in, c.limit)
		watchdog.Stop()
		switch {
		case err != nil && c.silent.Load():
			return errSilent
		case err != nil:
			return err
		case frame.Len() > 0:
			err = decode(frame.Bytes())
			recycle(frame)
			return err
		}
		recycle(frame)
	}
}

func readFrame(r io.Reader, limit int) (*bytes.Buffer, error) {
	var head [4]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return nil, err
	}
	size := int64(binary.BigEndian.Uint32(head[:]))
	if size > int64(limit) {
		return nil, fmt.Errorf("a frame claims %d bytes, and the limit is %d", size, limit)
	}
	// A large frame costs memory only as it arrives.
	frame := buffers.Get().(*bytes.Buffer)
	frame.Grow(int(min(size, 1<<20)) + bytes.MinRead)
	_, err := io.CopyN(frame, r, size)
	return frame, err
}

// Write sends a frame. A failure closes the connection.
func (c *Conn) Write(frame []byte) error {
	return c.write(len(frame), func(into []byte) (int, error) { return copy(into, frame), nil })
}

// A Frame is a FromWorker or a FromNode.
type Frame interface {
	SizeVT() int
	MarshalToSizedBufferVT([]byte) (int, error)
}

// Send encodes a frame and writes it.
func (c *Conn) Send(frame Frame) error { return c.write(frame.SizeVT(), frame.MarshalToSizedBufferVT) }

func (c *Conn) write(size int, fill func([]byte) (int, error)) error {
	buf := buffers.Get().(*bytes.Buffer)
	defer recycle(buf)
	buf.Grow(4 + size)
	data := binary.BigEndian.AppendUint32(buf.AvailableBuffer(), uint32(size))[:4+size]
	if _, err := fill(data[4:]); err != nil {
		return err
	}
	c.writing.Lock()
	defer c.writing.Unlock()
	_, err := c.raw.Write(data)
	if err != nil {
		c.Close()
	}
	return err
}

// Close ends the connection, and whatever waits on it.
func (c *Conn) Close() {
	c.closing.Do(func() {
		close(c.closed)
		_ = c.raw.Close() // Nothing that was written counts until a shard has it.
	})
}
