package mesh

import (
	"context"
	"crypto/ed25519"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"math/big"
	"net"
	"time"
)

const (
	certificateName = "geminga"
	// Anyone who reaches a port sees the public key, and can guess secrets against it.
	keyRounds = 200_000
	probeTime = 2 * time.Second
)

// TLS returns the settings with which holders of a secret, and only they, accept
// each other. They all derive the same key, so there are no files to hand out.
func TLS(secret string) (*tls.Config, error) {
	seed, err := pbkdf2.Key(sha256.New, secret, []byte("geminga cluster key 1"), keyRounds, ed25519.SeedSize)
	if err != nil {
		return nil, err
	}
	key := ed25519.NewKeyFromSeed(seed)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), DNSNames: []string{certificateName},
		NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC),
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	template.Subject.CommonName = certificateName
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	pool.AddCert(certificate)
	return &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}},
		RootCAs:      pool, ClientCAs: pool, ClientAuth: tls.RequireAndVerifyClientCert,
		ServerName: certificateName, MinVersion: tls.VersionTLS13,
	}, nil
}

// ErrWrongSecret means that a peer answers with another key.
var ErrWrongSecret = errors.New("it has another cluster.secret; give every node the same one")

// Probe says why a peer's cluster port cannot be used, if it cannot.
func Probe(ctx context.Context, address string, cfg *tls.Config) error {
	ctx, cancel := context.WithTimeout(ctx, probeTime)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return fmt.Errorf("peer %s is unreachable (%w); start it, or mend cluster.peers", address, err)
	}
	defer conn.Close()
	err = tls.Client(conn, cfg).HandshakeContext(ctx)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return fmt.Errorf("peer %s: %w", address, ErrWrongSecret)
	}
	if err != nil {
		return fmt.Errorf("peer %s does not answer as a node's cluster.port does (%w); mend cluster.peers", address, err)
	}
	return nil
}

// checkPort finds a busy port before a library does, which would log or panic.
// It returns the port, or a free one in place of 0.
func checkPort(host string, port int, key string) (int, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort(host, fmt.Sprint(port)))
	if err != nil {
		return 0, fmt.Errorf("%w; stop what uses that port, or change listen.host or %s", err, key)
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}
