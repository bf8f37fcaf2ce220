package admin

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/geminga-mq/geminga/internal/auth"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/work"
)

func (s *server) upgradeWorker(r *http.Request, actor names.Keyed) (any, error) {
	if !strings.EqualFold(r.Header.Get("Upgrade"), work.Protocol) || r.ProtoMajor != 1 {
		return nil, fault.New(fault.Invalid, "this route is for workers, which ask over HTTP/1.1 for an upgrade to %s", work.Protocol)
	}
	if err := s.Ready(); err != nil {
		return nil, err
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, buffered, err := http.NewResponseController(w).Hijack()
		if err != nil {
			writeError(w, err)
			return
		}
		// If either fails, so does the stream's first read.
		_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: "+work.Protocol+"\r\n\r\n")
		_ = conn.SetDeadline(time.Time{})
		// The stream outlasts the request.
		open, closed := context.WithCancel(context.WithoutCancel(r.Context()))
		watched := r.Clone(open)
		go func() {
			if s.outlivesCredentials(watched) {
				_ = conn.Close() // The worker connects again, with new ones.
			}
		}()
		s.Workers.Serve(hijacked{conn, buffered, closed}, auth.CallerOf(r.Context()), actor, r.RemoteAddr)
	}), nil
}

// A hijacked connection's first bytes may be in the HTTP server's buffer.
type hijacked struct {
	net.Conn
	buffered io.Reader
	closed   context.CancelFunc
}

func (h hijacked) Close() error {
	h.closed()
	return h.Conn.Close()
}

func (h hijacked) Read(p []byte) (int, error) { return h.buffered.Read(p) }
