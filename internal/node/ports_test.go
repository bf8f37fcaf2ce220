package node

import (
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/gateway"
	"github.com/geminga-mq/geminga/test/pipes"
)

func TestAnHTTPRequestThatTricklesIsClosedOnTime(t *testing.T) {
	for sent, limit := range map[string]time.Duration{
		"PUT / HTTP/1.1\r\nHost: ":                                  gateway.HandshakeTime,
		"PUT / HTTP/1.1\r\nHost: a\r\nContent-Length: 1000\r\n\r\n": httpTimeout,
	} {
		synctest.Test(t, func(t *testing.T) {
			port, n := pipes.Listen(), &life{log: slog.New(slog.DiscardHandler)}
			stop := n.serveHTTP([]net.Listener{port}, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }))
			conn := port.Dial()
			_, err := io.WriteString(conn, sent)
			require.NoError(t, err)

			require.InDelta(t, limit, pipes.Trickle(conn, []byte(strings.Repeat("a", 999)), 7*time.Second), float64(time.Second))
			require.NoError(t, stop(t.Context()))
		})
	}
}
