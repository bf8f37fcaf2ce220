package admin

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/geminga-mq/geminga/internal/names"
)

// Pulsar's clients escape names in a path in ways of their own. Pulsar decodes
// generously, and so takes "a+b" for "a b" whoever asks. Here a path means what
// HTTP says, unless the User-Agent is one of these.
const (
	// javaAgent is a prefix. It writes a space as "+", and "+" as "%2B". It escapes a
	// topic's subscription twice.
	javaAgent = "Pulsar-Java-"
	// goAdminAgent is the Go admin client. It escapes a subscription twice.
	goAdminAgent = "None"
	// goLookupAgent writes both a space and "+" as "+".
	goLookupAgent = "Pulsar-httpClient-Go-v2"
)

// plusAsSpace undoes the escaping of Java's clients before a path is routed.
func plusAsSpace(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.UserAgent(), javaAgent) {
			r = r.Clone(r.Context())
			r.URL.RawPath = strings.ReplaceAll(r.URL.EscapedPath(), "+", "%20")
			r.URL.Path, _ = url.PathUnescape(r.URL.RawPath) // EscapedPath is always valid.
		}
		next.ServeHTTP(w, r)
	})
}

// oldReset matches the route that scripts had for a reset before /admin/v2, with or
// without a cluster's name after the tenant's.
var oldReset = regexp.MustCompile(`^/admin/persistent/([^/]+)(?:/([^/]+))??(/[^/]+/[^/]+/subscription/[^/]+/resetcursor(?:/[^/]+)?)$`)

func (s *server) oldRoutes(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if m := oldReset.FindStringSubmatch(r.URL.EscapedPath()); m != nil && (m[2] == "" || m[2] == s.Broker.Cluster) {
			r = r.Clone(r.Context())
			r.URL.RawPath = "/admin/v2/persistent/" + m[1] + m[3]
			r.URL.Path, _ = url.PathUnescape(r.URL.RawPath) // EscapedPath is always valid.
		}
		next.ServeHTTP(w, r)
	})
}

func subscriptionName(r *http.Request) string {
	name := r.PathValue("subscription")
	if plain, err := url.PathUnescape(name); err == nil && r.UserAgent() == goAdminAgent {
		return plain
	}
	if plain, err := url.QueryUnescape(name); err == nil && strings.HasPrefix(r.UserAgent(), javaAgent) && strings.Contains(r.Pattern, "{topic}/subscription/") {
		return plain
	}
	return name
}

// lookedUp guesses which topic the Go client's HTTP lookup means. Only the
// partition count depends on it: the client then names the topic itself.
func (s *server) lookedUp(r *http.Request, name names.Topic) names.Topic {
	view, spaced := s.Broker.Catalog.View(), name
	spaced.Local = strings.ReplaceAll(name.Local, "+", " ")
	if _, err := view.Topic(name); err != nil && r.UserAgent() == goLookupAgent {
		if _, err := view.Topic(spaced); err == nil {
			return spaced
		}
	}
	return name
}
