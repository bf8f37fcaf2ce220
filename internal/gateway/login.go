package gateway

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/broker"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/identity"
	"github.com/geminga-mq/geminga/internal/version"
	"github.com/geminga-mq/geminga/internal/wire"
	"github.com/geminga-mq/geminga/internal/wire/pb"
)

const (
	// HandshakeTime is how long a client has for TLS and its Connect.
	HandshakeTime = 10 * time.Second
	// MaxHello is the largest frame of a client that is not yet known, in bytes.
	MaxHello = 64 << 10
	// challengeTime is how long a client has to replace credentials that are no longer good.
	challengeTime = 10 * time.Second
	// refreshRequest is the challenge on which Java's client fetches a new token.
	refreshRequest = "PulsarAuthRefresh"
)

var errStale = fault.New(fault.Unauthenticated, "the connection's credentials are no longer good, and were not replaced; connect with new ones")

// A proof is credentials that were good when they were checked.
type proof struct {
	identity.Identity
	credentials identity.Credentials
	// outdated is closed once the keys that it was checked with have changed.
	outdated <-chan struct{}
}

// A login is who a connection's client is, and for how long.
type login struct {
	proof
	refreshes             bool
	verifying, challenged bool
	expiry, deadline      *kit.Alarm
}

func (g *Gateway) prove(ctx context.Context, credentials identity.Credentials) (p proof, err error) {
	ctx, cancel := context.WithTimeout(ctx, broker.Patience)
	defer cancel()
	p = proof{credentials: credentials, outdated: g.Verifier.Changed()}
	p.Identity, err = g.Verifier.Verify(ctx, credentials)
	return p, err
}

// greet is the reader's first step. No other frame is read from a client until
// its credentials have passed.
func (c *connection) greet(ctx context.Context, frames *wire.Reader) error {
	var credentials identity.Credentials
	if secure, ok := c.socket.(*tls.Conn); ok {
		handshake, cancel := context.WithTimeout(ctx, HandshakeTime)
		defer cancel()
		if err := secure.HandshakeContext(handshake); err != nil {
			if !errors.Is(err, io.EOF) { // A check of the port just hangs up.
				c.gateway.Verifier.Refused(c.socket.RemoteAddr().String(), "", fmt.Errorf("TLS handshake: %w", err))
			}
			return err
		}
		credentials.Chain = secure.ConnectionState().PeerCertificates
	}
	frame, err := frames.Next()
	if err != nil {
		return err
	}
	hello := frame.Command.GetConnect()
	if hello == nil {
		return fmt.Errorf("%w: the first must be Connect", errOutOfOrder)
	}
	credentials.Method, credentials.Data = identity.Method(hello.AuthMethod), string(hello.AuthData)
	p, err := c.gateway.prove(ctx, credentials)
	if err == nil && hello.OriginalPrincipal != "" && c.gateway.Verifier.On() {
		// Its clients would all act in the proxy's own role.
		err = fault.New(fault.Unauthenticated, "a proxy cannot speak for another role; connect directly, or to a node with listen.relay")
	}
	c.host.Post(func() {
		switch {
		case c.finishing:
		case err != nil:
			c.turnAway(err)
		default:
			c.connect(hello)
			c.login.refreshes = hello.Features.GetAuthRefresh()
			c.login.expiry, c.login.deadline = c.host.NewAlarm(c.challenge), c.host.NewAlarm(func() { c.turnAway(errStale) })
			c.adopt(p)
		}
	})
	return err
}

func (c *connection) connect(hello *pb.Connect) {
	c.hello = &pb.Connect{
		ClientVersion:   strings.Clone(hello.ClientVersion[:min(len(hello.ClientVersion), maxClientVersion)]),
		ProtocolVersion: min(hello.ProtocolVersion, wire.ProtocolVersion),
	}
	c.reply(&pb.Command{Body: &pb.Command_Connected{Connected: &pb.Connected{
		ServerVersion: new("Geminga " + version.String()), ProtocolVersion: &c.hello.ProtocolVersion,
		MaxMessageSize: int32(c.gateway.MaxMessageSize),
		Features:       &pb.Features{TopicWatchers: true, PartitionsWithoutCreation: true},
	}}})
}

func (c *connection) turnAway(cause error) {
	if !c.finishing {
		c.gateway.Verifier.Refused(c.socket.RemoteAddr().String(), c.login.Role, cause)
		c.fail(noRequest, cause)
		c.finish(cause)
	}
}

func (c *connection) adopt(p proof) {
	c.login.proof = p
	if c.login.expiry.Clear(); !p.Expires.IsZero() {
		c.login.expiry.Set(p.Expires)
	}
	c.reverify()
}

// reverify checks the credentials again if the node's keys have changed since.
func (c *connection) reverify() {
	select {
	case <-c.login.outdated:
		if !c.login.verifying && !c.login.challenged {
			c.verify(c.login.credentials, func(error) { c.challenge() })
		}
	default:
	}
}

func (c *connection) verify(credentials identity.Credentials, failed func(error)) {
	c.login.verifying = true
	kit.Go(c.host, func(ctx context.Context) (proof, error) { return c.gateway.prove(ctx, credentials) }, func(p proof, err error) {
		if c.login.verifying = false; err == nil && p.Role != c.login.Role {
			err = fault.New(fault.Unauthenticated, "a connection keeps its role; connect again to act as %q", p.Role)
		}
		if err != nil {
			failed(err)
			return
		}
		if !c.login.challenged {
			c.login.deadline.Clear()
		}
		c.adopt(p)
	})
}

// challenge asks for new credentials. The client is served while it fetches them.
func (c *connection) challenge() {
	switch l := &c.login; {
	case l.challenged || c.finishing:
	case !l.refreshes || l.credentials.Method == identity.Certificate: // Only a new handshake brings another.
		c.turnAway(errStale)
	default:
		l.challenged = true
		l.deadline.Set(time.Now().Add(challengeTime))
		c.reply(&pb.Command{Body: &pb.Command_AuthChallenge{AuthChallenge: &pb.AuthExchange{
			Credentials:     &pb.AuthData{Method: string(l.credentials.Method), Data: []byte(refreshRequest)},
			ProtocolVersion: c.hello.ProtocolVersion,
		}}})
	}
}

// answered takes the answer to a challenge. Success has no reply.
func (c *connection) answered(msg *pb.AuthExchange) {
	if c.login.challenged {
		c.login.challenged = false
		c.verify(identity.Credentials{Method: c.login.credentials.Method, Data: string(msg.Credentials.GetData())}, c.turnAway)
	}
}
