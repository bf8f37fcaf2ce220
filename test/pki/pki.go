// Package pki makes certificates, secrets, tokens and password files for tests.
//
// It is a part of Geminga's tests and no API.
package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"
)

// Write replaces a file in one step, and returns its path.
func Write(t testing.TB, path string, content []byte) string {
	t.Helper()
	draft := filepath.Join(filepath.Dir(path), ".draft")
	require.NoError(t, os.WriteFile(draft, content, 0o600))
	require.NoError(t, os.Rename(draft, path))
	return path
}

// File returns the path of a new file.
func File(t testing.TB, content []byte) string {
	t.Helper()
	return Write(t, filepath.Join(t.TempDir(), "file"), content)
}

// A Certificate is one with its key. An authority is one too.
type Certificate struct {
	tls.Certificate
	PEM, KeyPEM   []byte
	File, KeyFile string
}

// Authority returns a new root.
func Authority(t testing.TB) *Certificate {
	t.Helper()
	return sign(t, nil, &x509.Certificate{
		Subject: pkix.Name{CommonName: rand.Text()}, NotAfter: time.Now().Add(48 * time.Hour),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	})
}

// Server returns a certificate for localhost, 127.0.0.1 and any further names.
func (c *Certificate) Server(t testing.TB, names ...string) *Certificate {
	t.Helper()
	return sign(t, c, &x509.Certificate{
		Subject: pkix.Name{CommonName: "localhost"}, NotAfter: time.Now().Add(24 * time.Hour),
		DNSNames: append(names, "localhost"), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	})
}

// Client returns a certificate that proves a role for some time.
func (c *Certificate) Client(t testing.TB, role string, lifetime time.Duration) *Certificate {
	t.Helper()
	return sign(t, c, &x509.Certificate{
		Subject: pkix.Name{CommonName: role}, NotAfter: time.Now().Add(lifetime), ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
}

// Trusted returns the settings of a client that trusts c alone.
func (c *Certificate) Trusted() *tls.Config {
	pool := x509.NewCertPool()
	pool.AddCert(c.Leaf)
	return &tls.Config{RootCAs: pool}
}

func sign(t testing.TB, issuer *Certificate, template *x509.Certificate) *Certificate {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	if template.NotBefore = time.Now().Add(-48 * time.Hour); issuer == nil {
		issuer = &Certificate{Certificate: tls.Certificate{Leaf: template, PrivateKey: key}}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	require.NoError(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	c := &Certificate{
		PEM: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), KeyPEM: pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}),
	}
	c.Certificate, err = tls.X509KeyPair(c.PEM, c.KeyPEM)
	require.NoError(t, err)
	c.File, c.KeyFile = File(t, c.PEM), File(t, c.KeyPEM)
	return c
}

// A Secret signs tokens.
type Secret []byte

// NewSecret returns a random one.
func NewSecret() Secret { return Secret(rand.Text() + rand.Text()) }

// Token returns one for a role, which never expires.
func (s Secret) Token(t testing.TB, role string) string {
	t.Helper()
	return s.Sign(t, jwt.MapClaims{"sub": role})
}

// Sign returns a token with any claims.
func (s Secret) Sign(t testing.TB, claims jwt.MapClaims) string {
	t.Helper()
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(s))
	require.NoError(t, err)
	return token
}

// Password returns a line of an htpasswd file.
func Password(t testing.TB, user, password string) []byte {
	t.Helper()
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	require.NoError(t, err)
	return []byte(user + ":" + string(hash) + "\n")
}
