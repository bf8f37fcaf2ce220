package clientcmd

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"

	"github.com/geminga-mq/geminga/internal/cli"
	"github.com/geminga-mq/geminga/internal/cli/rest"
	"github.com/geminga-mq/geminga/internal/wire"
	"github.com/geminga-mq/geminga/internal/wire/pb"
)

// The probe needs no feature of a later protocol, and no larger answer.
const (
	probeVersion   = 15
	maxProbeAnswer = 64 << 10
)

func denied(err error) bool { return cli.StatusOf(err) == cli.Denied }

// probe fails at once, and with the reason, where the client would retry a
// refused connection until its timeout.
func (b *broker) probe(ctx context.Context, c rest.Credentials) error {
	addrs, err := addresses(b.url)
	if err != nil {
		return err
	}
	dialer := net.Dialer{Timeout: dialTimeout}
	for _, addr := range addrs {
		var conn net.Conn
		if conn, err = dialer.DialContext(ctx, "tcp", addr); err == nil {
			return b.greet(ctx, conn, addr, c)
		}
	}
	return cli.WithStatus(cli.Unavailable, fmt.Errorf("no broker at %s: %w; start one with \"geminga node\", or set --url or GEMINGA_URL", b.url, err))
}

// greet logs in and hangs up. It reports only a denial: any other failure may
// pass, and is left to the client's retries.
func (b *broker) greet(ctx context.Context, socket net.Conn, addr string, c rest.Credentials) error {
	defer socket.Close()
	ctx, cancel := context.WithTimeout(ctx, attachTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	conn := socket
	if strings.HasPrefix(b.url, "pulsar+ssl:") {
		settings := c.TLS.Clone()
		settings.ServerName, _, _ = net.SplitHostPort(addr) // It has been dialled.
		conn = tls.Client(socket, settings)
	}
	hello := helloOf(c)
	_, err := conn.Write(wire.AppendCommand(nil, &pb.Command{Body: &pb.Command_Connect{Connect: hello}}))
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return cli.WithStatus(cli.Denied, fmt.Errorf("%s is not trusted: %w; name its authority with --ca", b.url, err))
	}
	answer, _ := wire.NewReader(conn, maxProbeAnswer).Next()
	refusal := answer.Command.GetError()
	if refusal.GetCode() != pb.Code_CODE_AUTHENTICATION {
		return nil
	}
	reason := refusal.GetText()
	if hello.AuthMethod == "" {
		reason += "; set GEMINGA_TOKEN or GEMINGA_LOGIN"
	}
	return cli.WithStatus(cli.Denied, fmt.Errorf("%s refuses the client: %s", b.url, reason))
}

// helloOf chooses among the credentials as secure does.
func helloOf(c rest.Credentials) *pb.Connect {
	hello := &pb.Connect{ClientVersion: "geminga", ProtocolVersion: probeVersion}
	switch {
	case c.Token != "":
		hello.AuthMethod, hello.AuthData = "token", []byte(c.Token)
	case c.Login != "":
		hello.AuthMethod, hello.AuthData = "basic", []byte(c.Login)
	case c.Cert != "":
		hello.AuthMethod = "tls"
	}
	return hello
}

// A denialWatch reads the client's log, which alone tells why it cannot reconnect,
// and that it has acked a message which it takes for damaged.
type denialWatch struct {
	deny     context.CancelCauseFunc
	probe    func() error
	warnings io.Writer
	// message is the id that the next line is about, if any.
	message string
}

// A loggedID is the client's form of a message id, whose type it does not export.
type loggedID interface {
	GetLedgerId() uint64
	GetEntryId() uint64
}

func (denialWatch) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }

func (w denialWatch) WithGroup(string) slog.Handler { return w }

// WithAttrs sees each error that the client is about to log.
func (w denialWatch) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, attr := range attrs {
		if err, ok := attr.Value.Any().(error); ok {
			w.check(explain(err))
		}
		if id, ok := attr.Value.Any().(loggedID); ok {
			w.message = fmt.Sprintf("%d:%d", id.GetLedgerId(), id.GetEntryId())
		}
	}
	return w
}

// Handle asks the broker again after a failed handshake, whose code the client drops.
func (w denialWatch) Handle(_ context.Context, record slog.Record) error {
	if strings.HasPrefix(record.Message, "Failed to establish connection") {
		w.check(w.probe())
	}
	if record.Message == "Discarding corrupted message" {
		fmt.Fprintf(w.warnings, "message %s is acknowledged and not printed: it is damaged, or has neither payload nor properties\n", w.message)
	}
	return nil
}

func (w denialWatch) check(err error) {
	if denied(err) {
		w.deny(err)
	}
}
