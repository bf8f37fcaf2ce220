// Package pipes is a port in memory, for tests that run in testing/synctest's
// time, which a real socket would stall, or that need more sockets than a
// process may have.
//
// It is a part of Geminga's tests and no API.
package pipes

import (
	"io"
	"net"
	"sync"
	"time"
)

// A Listener accepts what its Dial makes.
type Listener struct {
	dialled chan net.Conn
	closed  chan struct{}
	closing sync.Once
}

// Listen returns an open port.
func Listen() *Listener { return &Listener{dialled: make(chan net.Conn), closed: make(chan struct{})} }

// Dial returns once the other end has been accepted.
func (l *Listener) Dial() net.Conn {
	near, far := net.Pipe()
	l.dialled <- far
	return near
}

// Accept implements net.Listener.
func (l *Listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.dialled:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

// Close implements net.Listener.
func (l *Listener) Close() error {
	l.closing.Do(func() { close(l.closed) })
	return nil
}

// Addr implements net.Listener.
func (l *Listener) Addr() net.Addr { return &net.UnixAddr{Net: "pipe", Name: "pipe"} }

// Trickle writes data a byte at a time, with a pause before each, and reads all
// that comes. It returns how long the other end took to hang up.
func Trickle(conn net.Conn, data []byte, pause time.Duration) time.Duration {
	began, over := time.Now(), make(chan struct{})
	defer close(over)
	go func() {
		for i := range data {
			select {
			case <-over:
				return
			case <-time.After(pause):
				_, _ = conn.Write(data[i : i+1]) // The reading side sees the end.
			}
		}
	}()
	_, _ = io.Copy(io.Discard, conn) // Any end is the end.
	return time.Since(began)
}
