package mesh

import (
	"crypto/tls"
	"net"
	"testing"

	"github.com/stretchr/testify/require"
)

// serveOnce returns an address, and how its one handshake ends.
func serveOnce(t *testing.T, cfg *tls.Config) (string, <-chan error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, listener.Close()) })
	outcome := make(chan error, 1)
	go func() {
		conn, err := listener.Accept()
		if err == nil {
			defer conn.Close()
			err = tls.Server(conn, cfg).HandshakeContext(t.Context())
		}
		outcome <- err
	}()
	return listener.Addr().String(), outcome
}

func TestOnlyHoldersOfOneSecretAcceptEachOther(t *testing.T) {
	derive := func(secret string) *tls.Config {
		cfg, err := TLS(secret)
		require.NoError(t, err)
		return cfg
	}
	server, same, other := derive("0123456789abcdef"), derive("0123456789abcdef"), derive("0123456789abcdeg")

	address, served := serveOnce(t, server)
	require.NoError(t, Probe(t.Context(), address, same))
	require.NoError(t, <-served)

	address, served = serveOnce(t, server)
	require.ErrorIs(t, Probe(t.Context(), address, other), ErrWrongSecret)
	require.Error(t, <-served)

	// These clients trust the server, so only its own check can stop them.
	for _, certificates := range [][]tls.Certificate{nil, other.Certificates} {
		client := same.Clone()
		client.Certificates = certificates
		address, served = serveOnce(t, server)
		conn, err := (&tls.Dialer{Config: client}).DialContext(t.Context(), "tcp", address)
		require.NoError(t, err, "in TLS 1.3 the client is done first")
		require.ErrorContains(t, <-served, "certificate")
		_ = conn.Close()
	}
}

func TestABusyPortIsNamed(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	_, err = checkPort("127.0.0.1", listener.Addr().(*net.TCPAddr).Port, "cluster.port")
	require.ErrorContains(t, err, "cluster.port")
}
