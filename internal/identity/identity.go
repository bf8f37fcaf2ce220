package identity

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/geminga-mq/geminga/internal/auth"
	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/reload"
)

// MaxCredentials is the longest token, in bytes.
const MaxCredentials = 32 << 10

// A Method is a way to prove a role.
type Method string

// The methods, under Pulsar's names.
const (
	Token       Method = "token"
	Password    Method = "basic"
	Certificate Method = "tls"
)

// Credentials are what a client presents. The zero value presents nothing.
type Credentials struct {
	Method Method
	// Data is a token, or user:password.
	Data string
	// Chain is what the client has shown in its TLS handshake, not yet verified.
	Chain []*x509.Certificate
}

// An Identity is a caller whose credentials were good.
type Identity struct {
	auth.Caller
	// Anonymous is set if it has its role for want of credentials.
	Anonymous bool
	// Expires is zero if the credentials never do.
	Expires time.Time
}

// A Verifier checks credentials. Any goroutine may use it.
type Verifier struct {
	settings config.Auth
	log      *slog.Logger
	methods  []Method
	refusals rate.Sometimes
	changed  atomic.Pointer[chan struct{}]

	certificate         *reload.Value[*tls.Certificate]
	authorities         *reload.Value[*x509.CertPool]
	passwords           *reload.Value[*passwords]
	secrets, publicKeys *reload.Value[[]key]
	provider            *provider
}

// Load reads the files that the settings name. Its error is a *config.ValueError.
func Load(t config.TLS, a config.Auth, log *slog.Logger) (*Verifier, error) {
	v := &Verifier{settings: a, log: log, refusals: rate.Sometimes{First: 10, Interval: time.Second}}
	v.changed.Store(new(make(chan struct{})))
	err := cmp.Or(
		v.loadCertificate(t),
		load(&v.authorities, "tls.client_ca", t.ClientCA, parseAuthorities),
		load(&v.passwords, "auth.htpasswd_file", a.HtpasswdFile, parsePasswords),
		load(&v.secrets, "auth.token_secret_file", a.TokenSecretFile, parseSecrets),
		load(&v.publicKeys, "auth.token_public_key_file", a.TokenPublicKeyFile, parsePublicKeys),
	)
	if a.TokenJWKSURL != "" {
		v.provider = newProvider(a.TokenJWKSURL, log, v.announce)
	}
	for method, on := range map[Method]bool{Token: config.TakesTokens(a), Password: a.HtpasswdFile != "", Certificate: t.ClientCA != ""} {
		if on {
			v.methods = append(v.methods, method)
		}
	}
	slices.Sort(v.methods)
	return v, err
}

func load[T any](into **reload.Value[T], setting, path string, parse func([][]byte) (T, error)) (err error) {
	if path == "" {
		return nil
	}
	*into, err = reload.New(func() ([][]byte, error) {
		files, err := reload.Files(path)
		return files, config.Unreadable(setting, path, err)
	}, func(files [][]byte) (T, error) {
		value, err := parse(files)
		if err != nil {
			err = &config.ValueError{Key: setting, Value: path, Reason: err.Error()}
		}
		return value, err
	})
	return err
}

// Run follows the files and the provider's keys until ctx ends.
func (v *Verifier) Run(ctx context.Context) {
	var fetching sync.WaitGroup
	defer fetching.Wait()
	if v.provider != nil {
		fetching.Go(func() { v.provider.run(ctx) })
	}
	if v.certificate == nil && !v.On() {
		return
	}
	reload.Follow(ctx, v.log, map[string]reload.Source{
		"tls.cert": v.certificate, "tls.client_ca": v.authorities, "auth.htpasswd_file": v.passwords,
		"auth.token_secret_file": v.secrets, "auth.token_public_key_file": v.publicKeys,
	}, v.announce)
}

// Changed is closed once credentials that were good may no longer be.
func (v *Verifier) Changed() <-chan struct{} { return *v.changed.Load() }

func (v *Verifier) announce() { close(*v.changed.Swap(new(make(chan struct{})))) }

// On reports whether clients have to prove who they are.
func (v *Verifier) On() bool { return len(v.methods) > 0 }

// Methods lists those that the node takes.
func (v *Verifier) Methods() []Method { return slices.Clone(v.methods) }

// Verify says who has presented c. It may wait, for a hash or for a provider's
// keys. Bad credentials are never taken for none.
func (v *Verifier) Verify(ctx context.Context, c Credentials) (id Identity, err error) {
	switch known := slices.Contains(v.methods, c.Method); {
	case !v.On():
		return Identity{Caller: auth.Anyone}, nil
	case !known && v.settings.AnonymousRole == "":
		return id, refusal("there are no credentials that this node takes; use one of the methods %s", v.methods)
	case !known:
		id.Role, id.Anonymous = v.settings.AnonymousRole, true
	case len(c.Data) > MaxCredentials:
		return id, refusal("the credentials are longer than %d bytes", MaxCredentials)
	case c.Method == Token:
		id.Role, id.Expires, err = v.verifyToken(ctx, c.Data)
	case c.Method == Password:
		id.Role, err = v.passwords.Get().verify(ctx, c.Data)
	case c.Method == Certificate:
		id.Role, id.Expires, err = v.verifyChain(c.Chain)
	}
	if err != nil {
		return Identity{}, err
	}
	if err := auth.CheckRole(id.Role); err != nil {
		return Identity{}, refusal("the credentials name no usable role: %v", err)
	}
	id.Superuser = slices.Contains(v.settings.Superusers, id.Role)
	return id, nil
}

// Refused logs that a client was turned away, but after ten only one a second.
func (v *Verifier) Refused(address, role string, cause error) {
	v.refusals.Do(func() { v.log.Warn("access refused", "address", address, "role", role, "cause", cause) })
}

func refusal(format string, args ...any) error {
	return fault.New(fault.Unauthenticated, format, args...)
}
