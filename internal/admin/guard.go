package admin

import (
	"context"
	"encoding/base64"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/geminga-mq/geminga/internal/auth"
	"github.com/geminga-mq/geminga/internal/broker"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/identity"
)

var origins = http.NewCrossOriginProtection()

// guarded runs a route's handler for a caller whose credentials are good, and
// logs what that changed or was refused.
func (s *server) guarded(r *http.Request, rule auth.Rule, h func(*http.Request) (any, error)) (answer any, err error) {
	var id identity.Identity
	if err = s.checkOrigin(r, rule); err == nil && rule != auth.Public {
		id, err = s.identify(r)
	}
	admitted, details := err == nil, auditDetails{}
	if admitted {
		answer, err = h(r.WithContext(context.WithValue(auth.WithCaller(r.Context(), id.Caller), auditKey{}, details)))
	}
	if raw, ok := answer.(http.Handler); ok {
		answer = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			raw.ServeHTTP(w, r.WithContext(auth.WithCaller(r.Context(), id.Caller)))
		})
	}
	if errors.Is(err, fault.Unauthenticated) || errors.Is(err, fault.Forbidden) {
		s.Verifier.Refused(r.RemoteAddr, id.Role, err)
	}
	// A change that failed may have been made in part, or may yet be.
	if admitted && r.Method != http.MethodGet && r.Method != http.MethodHead {
		s.Log.With("role", id.Role, "address", r.RemoteAddr, "method", r.Method, "path", r.URL.RequestURI(), "outcome", outcome(err)).
			LogAttrs(r.Context(), slog.LevelInfo, "admin change", details.attrs()...)
	}
	return answer, err
}

func outcome(err error) string {
	if err == nil {
		return "done"
	}
	return string(fault.From(err).Kind)
}

// checkOrigin keeps web pages from using a visitor's browser, which may be on the
// node's own machine or have a client certificate.
func (s *server) checkOrigin(r *http.Request, rule auth.Rule) error {
	// A page can point its own name at the node, and is then of the same origin.
	if host := strings.ToLower(strings.TrimSuffix(hostOf(r), ".")); !s.answersTo(host) {
		return fault.New(fault.Forbidden, "the node does not answer to the name %.80q; use its address, or add the name to listen.allowed_hosts", host)
	}
	// Reads are held to the rule for writes, except that a link may lead to the console.
	asWrite := &http.Request{Method: http.MethodPost, Host: r.Host, Header: r.Header, URL: r.URL}
	if link := rule == auth.Public && r.Header.Get("Sec-Fetch-Mode") == "navigate"; !link && origins.Check(asWrite) != nil {
		return fault.New(fault.Forbidden, "a web page of another origin can neither read nor change the node; use an admin client")
	}
	return nil
}

func (s *server) answersTo(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil || host == "" || host == "localhost" || s.Verifier.Certifies(host) ||
		slices.ContainsFunc(s.Hosts, func(name string) bool { return strings.EqualFold(strings.TrimSuffix(name, "."), host) })
}

// hostOf returns the name under which a client has reached the node.
func hostOf(r *http.Request) string {
	if host, _, err := net.SplitHostPort(r.Host); err == nil {
		return host
	}
	return strings.Trim(r.Host, "[]")
}

func (s *server) identify(r *http.Request) (identity.Identity, error) {
	ctx, cancel := context.WithTimeout(r.Context(), broker.Patience)
	defer cancel()
	return s.Verifier.Verify(ctx, credentialsOf(r))
}

// outlivesCredentials waits until a request has ended, or else reports that its
// credentials are no longer good.
func (s *server) outlivesCredentials(r *http.Request) bool {
	for {
		changed := s.Verifier.Changed()
		id, err := s.identify(r)
		if err != nil {
			return true
		}
		var expiry <-chan time.Time
		if !id.Expires.IsZero() {
			expiry = time.After(time.Until(id.Expires))
		}
		select {
		case <-r.Context().Done():
			return false
		case <-expiry:
		case <-changed:
		}
	}
}

// credentialsOf prefers what a client chose to send to the certificate of its connection.
func credentialsOf(r *http.Request) identity.Credentials {
	switch scheme, data, _ := strings.Cut(r.Header.Get("Authorization"), " "); {
	case strings.EqualFold(scheme, "Bearer"):
		return identity.Credentials{Method: identity.Token, Data: data}
	case strings.EqualFold(scheme, "Basic"):
		pair, err := base64.StdEncoding.DecodeString(strings.TrimSpace(data))
		if err != nil {
			pair = nil
		}
		return identity.Credentials{Method: identity.Password, Data: string(pair)}
	case r.TLS != nil && len(r.TLS.PeerCertificates) > 0:
		return identity.Credentials{Method: identity.Certificate, Chain: r.TLS.PeerCertificates}
	}
	return identity.Credentials{}
}
