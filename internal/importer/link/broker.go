package link

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"

	"github.com/geminga-mq/geminga/internal/cli"
	"github.com/geminga-mq/geminga/internal/cli/rest"
	"github.com/geminga-mq/geminga/internal/wire/pb"
)

// A Broker says where to connect, and as whom.
type Broker struct {
	// URL begins with pulsar:// or pulsar+ssl://.
	URL string
	// Behind, if set, is the host:port that the proxy at URL is to connect to.
	Behind      string
	Credentials rest.Credentials
}

func (b Broker) open(ctx context.Context) (socket net.Conn, err error) {
	dialer := &net.Dialer{Timeout: dialTime}
	switch u, bad := url.Parse(b.URL); {
	case bad == nil && u.Scheme == "pulsar":
		socket, err = dialer.DialContext(ctx, "tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "6650")))
	case bad == nil && u.Scheme == "pulsar+ssl":
		secure := tls.Dialer{NetDialer: dialer, Config: b.Credentials.TLS}
		socket, err = secure.DialContext(ctx, "tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "6651")))
	default:
		return nil, fmt.Errorf("a broker's address is %.100q: want pulsar://HOST:PORT or pulsar+ssl://HOST:PORT", b.URL)
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return nil, fmt.Errorf("%s is not trusted: %w", b.URL, err)
	} else if err != nil {
		return nil, cli.WithStatus(cli.Unavailable, fmt.Errorf("connect to %s: %w", b.URL, err))
	}
	return socket, nil
}

func (b Broker) proof() (method, secret string) {
	switch c := b.Credentials; {
	case c.Token != "":
		return "token", c.Token
	case c.Login != "":
		return "basic", c.Login
	case c.Cert != "":
		return "tls", ""
	}
	return "none", ""
}

// Lookup asks a broker or a proxy where a topic is served.
func Lookup(ctx context.Context, service Broker, topic string) (Broker, error) {
	at, authoritative := service, false
	for range maxLookups {
		c, err := dial(ctx, at)
		if err != nil {
			return Broker{}, err
		}
		f, err := c.ask(typeLookup, fields{}.text(1, topic).number(2, c.request()).flag(3, authoritative),
			func(f frame) bool { return f.GetLookupResponse() != nil })
		c.close(nil)
		if err != nil {
			return Broker{}, err
		}
		answer := f.GetLookupResponse()
		if answer.GetKind() == pb.LookupResponse_KIND_FAILED {
			return Broker{}, c.refusal(answer.GetCode(), answer.GetText())
		}
		at, authoritative = service, answer.GetAuthoritative()
		owner := answer.GetUrl()
		if u, err := url.Parse(service.URL); err == nil && u.Scheme == "pulsar+ssl" {
			owner = answer.GetTlsUrl()
		}
		if u, err := url.Parse(owner); err == nil && answer.GetThroughServiceUrl() {
			at.Behind = u.Host
		} else {
			at.URL = owner
		}
		if answer.GetKind() == pb.LookupResponse_KIND_CONNECT {
			return at, nil
		}
	}
	return Broker{}, fmt.Errorf("%s redirects the lookup more than %d times", service.URL, maxLookups)
}
