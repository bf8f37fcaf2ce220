package mesh

import (
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"syscall"
)

// natsLog passes the embedded server's log on. What it says of routes and
// elections is routine, and the node reports their effects in its own words.
type natsLog struct {
	log   *slog.Logger
	fatal atomic.Pointer[string]
	// starved is set once a write has found no room. The server has no other way to tell.
	starved atomic.Bool
}

func (l *natsLog) read(format string, args ...any) string {
	text := fmt.Sprintf(format, args...)
	// A line about a connection can quote whatever a stranger has sent.
	if strings.Contains(text, " - cid:") || strings.Contains(text, " - rid:") {
		return text
	}
	for _, sign := range []string{syscall.ENOSPC.Error(), syscall.EDQUOT.Error(), "JetStream out of "} {
		if strings.Contains(text, sign) {
			l.starved.Store(true)
		}
	}
	return text
}

func (l *natsLog) Noticef(format string, args ...any) { l.Debugf(format, args...) }
func (l *natsLog) Tracef(string, ...any)              {}

// Warnf leaves out that routes are not verified, which is untrue: see [TLS].
func (l *natsLog) Warnf(format string, args ...any) {
	if !strings.Contains(format, "will not be verified") {
		l.log.Debug("nats", "says", l.read(format, args...))
	}
}

func (l *natsLog) Debugf(format string, args ...any) {
	l.log.Debug("nats", "says", fmt.Sprintf(format, args...))
}

func (l *natsLog) Errorf(format string, args ...any) {
	if text := l.read(format, args...); strings.Contains(strings.ToLower(text), "route") || strings.Contains(text, " - rid:") {
		l.log.Debug("nats", "says", text)
	} else {
		l.log.Error("nats", "says", text)
	}
}

func (l *natsLog) Fatalf(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	l.fatal.Store(&text)
	l.log.Error("nats", "says", text)
}

func (l *natsLog) cause() string {
	if text := l.fatal.Load(); text != nil {
		return *text
	}
	return "it gave no cause; set log.level to debug"
}
