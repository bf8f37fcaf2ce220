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
	"slices"
	"time"
)

const (
	certificateName = "geminga"
	// Anyone who reaches a port sees the public key, and can guess secrets against it.
	keyRounds = 200_000
	probeTime = 2 * time.Second
)

// A Keyring has a certificate for each of a node's secrets. All holders of a
// secret derive the same key, so there are no files to hand out.
type Keyring []tls.Certificate

// NewKeyring returns the keyring of at least one secret.
func NewKeyring(secrets [][]byte) (ring Keyring, err error) {
	ring = make(Keyring, len(secrets))
	for i, secret := range secrets {
		if ring[i], err = derive(string(secret)); err != nil {
			return nil, err
		}
	}
	return ring, nil
}

// pins names the keys, in an order that does not depend on the ring's.
func (ring Keyring) pins() []string {
	pins := make([]string, len(ring))
	for i, own := range ring {
		pins[i] = pin(own.Leaf)
	}
	slices.Sort(pins)
	return pins
}

// pin names a certificate's key as NATS does.
func pin(certificate *x509.Certificate) string {
	return fmt.Sprintf("%x", sha256.Sum256(certificate.RawSubjectPublicKeyInfo))
}

// TLS returns the settings with which a node shows the first key of its present
// keyring, and accepts only peers who show one of them.
func TLS(ring func() Keyring) *tls.Config {
	return &tls.Config{
		GetCertificate:       func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return &ring()[0], nil },
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &ring()[0], nil },
		// A pool of authorities cannot change, so both sides pin keys in its place.
		InsecureSkipVerify: true, ClientAuth: tls.RequireAnyClientCert,
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) > 0 && slices.Contains(ring().pins(), pin(state.PeerCertificates[0])) {
				return nil
			}
			return ErrWrongSecret
		},
		ServerName: certificateName, MinVersion: tls.VersionTLS13,
	}
}

func derive(secret string) (tls.Certificate, error) {
	seed, err := pbkdf2.Key(sha256.New, secret, []byte("geminga cluster key 1"), keyRounds, ed25519.SeedSize)
	if err != nil {
		return tls.Certificate{}, err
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
		return tls.Certificate{}, err
	}
	leaf, err := x509.ParseCertificate(der)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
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
	if errors.Is(err, ErrWrongSecret) {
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
