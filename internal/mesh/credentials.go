package mesh

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"

	"google.golang.org/grpc/credentials"
)

// pinnedTLS is gRPC's TLS between nodes. It remembers the key that each open
// connection has shown, so that none outlives that key's secret.
type pinnedTLS struct {
	credentials.TransportCredentials
	keys func() Keyring
	open sync.Map // *pinnedConn to the pin of its peer
}

// newPinnedTLS takes only connections that were dialled to address. A stale DNS
// record can lead to another node, which would take the messages for its own
// actors, over a connection too healthy to be dialled again.
func newPinnedTLS(keys func() Keyring, address string) *pinnedTLS {
	cfg := TLS(keys)
	cfg.ServerName = "" // gRPC then gives ClientHandshake the address that it has dialled.
	certificate := cfg.GetCertificate
	cfg.GetCertificate = func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		if hello.ServerName != serverName(address) {
			return nil, errMisdialled
		}
		return certificate(hello)
	}
	return &pinnedTLS{TransportCredentials: credentials.NewTLS(cfg), keys: keys}
}

var errMisdialled = errors.New("the connection is meant for another node")

// serverName stands for an address in TLS, whose names can hold no port or IP address.
func serverName(address string) string {
	sum := sha256.Sum256([]byte(address))
	return fmt.Sprintf("%x.%s", sum[:16], certificateName)
}

func (p *pinnedTLS) ClientHandshake(ctx context.Context, authority string, socket net.Conn) (net.Conn, credentials.AuthInfo, error) {
	conn, info, err := p.TransportCredentials.ClientHandshake(ctx, serverName(authority), socket)
	if err != nil {
		return nil, nil, err
	}
	return p.track(conn, socket, info), info, nil
}

func (p *pinnedTLS) ServerHandshake(socket net.Conn) (net.Conn, credentials.AuthInfo, error) {
	conn, info, err := p.TransportCredentials.ServerHandshake(socket)
	if err != nil {
		return nil, nil, err
	}
	return p.track(conn, socket, info), info, nil
}

// Clone returns p, which has no settings to change.
func (p *pinnedTLS) Clone() credentials.TransportCredentials { return p }

func (p *pinnedTLS) track(conn, socket net.Conn, info credentials.AuthInfo) net.Conn {
	c := &pinnedConn{Conn: conn, socket: socket, among: &p.open}
	p.open.Store(c, pin(info.(credentials.TLSInfo).State.PeerCertificates[0]))
	return c
}

// closeRetired closes the connections whose peers showed a key that has left the keyring.
func (p *pinnedTLS) closeRetired() {
	pins := p.keys().pins()
	for conn, shown := range p.open.Range {
		if !slices.Contains(pins, shown.(string)) {
			p.open.Delete(conn)
			_ = conn.(*pinnedConn).socket.Close() // TLS's own way to close can wait for the peer.
		}
	}
}

type pinnedConn struct {
	net.Conn
	socket net.Conn
	among  *sync.Map
}

func (c *pinnedConn) Close() error {
	c.among.Delete(c)
	return c.Conn.Close()
}
