package config

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"strings"

	"github.com/geminga-mq/geminga/internal/auth"
)

// TLS holds the paths of PEM files, which are read again when they change.
type TLS struct {
	// Cert and Key open Listen.PulsarTLS and Listen.HTTPS.
	Cert string `mapstructure:"cert"`
	Key  string `mapstructure:"key"`
	// ClientCA turns authentication on. A certificate that it has signed proves
	// the role in its common name.
	ClientCA string `mapstructure:"client_ca"`
	// Required keeps the two ports without TLS on the loopback interface.
	Required bool `mapstructure:"required"`
}

// Auth is how clients prove who they are. It is on as soon as a method is set.
// Its files are read again when they change.
type Auth struct {
	// TokenSecretFile holds the raw bytes of a secret for JWTs, and
	// TokenPublicKeyFile public keys. Either may be a directory of such files.
	TokenSecretFile    string `mapstructure:"token_secret_file"`
	TokenPublicKeyFile string `mapstructure:"token_public_key_file"`
	// TokenJWKSURL is where an OAuth2 provider publishes its keys.
	TokenJWKSURL string `mapstructure:"token_jwks_url"`
	// TokenIssuer and TokenAudience, if set, must be a token's iss and among its aud.
	TokenIssuer   string `mapstructure:"token_issuer"`
	TokenAudience string `mapstructure:"token_audience"`
	// TokenRoleClaim is the claim that holds the role.
	TokenRoleClaim string `mapstructure:"token_role_claim"`
	HtpasswdFile   string `mapstructure:"htpasswd_file"`
	// AnonymousRole is that of clients without credentials. Empty refuses them.
	AnonymousRole string   `mapstructure:"anonymous_role"`
	Superusers    []string `mapstructure:"superusers"`
}

// TakesTokens reports whether clients may present JWTs.
func TakesTokens(a Auth) bool {
	return cmp.Or(a.TokenSecretFile, a.TokenPublicKeyFile, a.TokenJWKSURL) != ""
}

// authenticates reports whether clients have to prove who they are.
func (c Config) authenticates() bool {
	return TakesTokens(c.Auth) || c.Auth.HtpasswdFile != "" || c.TLS.ClientCA != ""
}

// IsLoopback reports whether a host can be reached from this machine alone.
func IsLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return err == nil && addr.IsLoopback() || strings.EqualFold(host, "localhost")
}

// pathLike tells a path from a secret that was pasted in its place.
var pathLike = regexp.MustCompile(`^(\.{0,2}/[-\w./ ]{1,200}|[-\w./\\: ]{1,200}\.[a-z]{2,8})$`)

func shownPath(path string) any {
	if pathLike.MatchString(path) {
		return path
	}
	return nil
}

// Unreadable returns the error for a setting whose file could not be read for
// the given cause, or nil if that is nil.
func Unreadable(key, path string, cause error) error {
	return check(cause == nil, key, shownPath(path), fmt.Sprintf("want the path of a file that can be read (%v)", cause))
}

func (c Config) validateSecurity() error {
	const wantMethod = "a way to authenticate: auth.token_secret_file, auth.token_public_key_file, auth.token_jwks_url, auth.htpasswd_file or tls.client_ca"
	l, t, a, on := c.Listen, c.TLS, c.Auth, c.authenticates()
	failures := []error{
		check(on || l.AllowUnauthenticated || IsLoopback(l.Host), "listen.host", l.Host,
			"want a loopback address, or "+wantMethod+"; to let anyone who reaches the node do anything, set listen.allow_unauthenticated"),
		check(t.Cert == "" || t.Key != "", "tls.cert", shownPath(t.Cert), "want tls.key too"),
		check(t.Key == "" || t.Cert != "", "tls.key", shownPath(t.Key), "want tls.cert too"),
		check(t.ClientCA == "" || t.Cert != "", "tls.client_ca", shownPath(t.ClientCA), "want tls.cert and tls.key too"),
		check(!t.Required || t.Cert != "", "tls.required", t.Required, "want tls.cert and tls.key too"),
		check(a.AnonymousRole == "" || on, "auth.anonymous_role", a.AnonymousRole, "want also "+wantMethod),
		check(len(a.Superusers) == 0 || on, "auth.superusers", a.Superusers, "want also "+wantMethod),
		optional(role, "auth.anonymous_role", a.AnonymousRole),
		optional(keySetURL, "auth.token_jwks_url", a.TokenJWKSURL),
		check(a.TokenJWKSURL == "" || a.TokenAudience != "", "auth.token_audience", a.TokenAudience,
			"want the audience of tokens for this cluster, or else those that the provider makes for other services would pass"),
		check(a.TokenIssuer == "" || TakesTokens(a), "auth.token_issuer", a.TokenIssuer, "want keys for tokens too"),
		check(a.TokenAudience == "" || TakesTokens(a), "auth.token_audience", a.TokenAudience, "want keys for tokens too"),
		check(a.TokenRoleClaim != "", "auth.token_role_claim", a.TokenRoleClaim, "want the name of a claim, such as sub"),
	}
	if t.Cert != "" {
		failures = append(failures,
			check(l.PulsarTLS == 0 || l.PulsarTLS != l.Pulsar && l.PulsarTLS != l.HTTP, "listen.pulsar_tls", l.PulsarTLS, "want a port of its own"),
			check(l.HTTPS == 0 || l.HTTPS != l.Pulsar && l.HTTPS != l.HTTP && l.HTTPS != l.PulsarTLS, "listen.https", l.HTTPS, "want a port of its own"))
	}
	for i, name := range a.Superusers {
		failures = append(failures, role(fmt.Sprintf("auth.superusers[%d]", i), name))
	}
	for i, name := range l.AllowedHosts {
		failures = append(failures, host(fmt.Sprintf("listen.allowed_hosts[%d]", i), name))
	}
	return cmp.Or(failures...)
}

func role(key, value string) error {
	return check(auth.CheckRole(value) == nil, key, value, fmt.Sprintf("want 1 to %d bytes of text, with no control characters", auth.MaxRole))
}

// keySetURL does not repeat a bad value, which may hold a password.
func keySetURL(key, value string) error {
	u, err := url.Parse(value)
	ok := err == nil && u.Host != "" && u.User == nil && (u.Scheme == "https" || u.Scheme == "http" && IsLoopback(u.Hostname()))
	return check(ok, key, nil, "want an https:// address with no user or password; http:// will do for a loopback host")
}
