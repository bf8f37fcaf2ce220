//go:build process

package geo

import (
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// A link relays TCP on loopback, from one site to a node of another.
type link struct {
	listener net.Listener
	target   string
	// deaf drops the answers, so that what is sent is stored and never confirmed.
	deaf atomic.Bool

	mu      sync.Mutex
	down    bool
	sockets []net.Conn
}

func newLink(t testing.TB, url string) *link {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	l := &link{listener: listener, target: strings.TrimPrefix(url, "pulsar://")}
	var running sync.WaitGroup
	running.Go(func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() { l.relay(near) })
		}
	})
	t.Cleanup(func() {
		require.NoError(t, listener.Close())
		l.cut()
		running.Wait()
	})
	return l
}

func (l *link) relay(near net.Conn) {
	defer near.Close()
	far, err := net.Dial("tcp", l.target)
	if err != nil {
		return
	}
	defer far.Close()
	l.mu.Lock()
	down := l.down
	l.sockets = append(l.sockets, near, far)
	l.mu.Unlock()
	if down {
		return
	}
	// The first direction to end ends both.
	ended := make(chan struct{}, 2)
	for to, from := range map[io.Writer]io.Reader{far: near, answers{l, near}: far} {
		go func() {
			_, _ = io.Copy(to, from)
			ended <- struct{}{}
		}()
	}
	<-ended
}

type answers struct {
	*link
	to net.Conn
}

func (a answers) Write(data []byte) (int, error) {
	if a.deaf.Load() {
		return len(data), nil
	}
	return a.to.Write(data)
}

// cut ends the link's connections, and lets no new one through.
func (l *link) cut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, socket := range l.sockets {
		_ = socket.Close() // It may have ended by itself.
	}
	l.down, l.sockets = true, nil
}

func (l *link) heal() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.down = false
	l.deaf.Store(false)
}
