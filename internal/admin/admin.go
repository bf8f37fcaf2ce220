// Package admin serves the node's HTTP routes: Pulsar's admin and lookup API,
// health checks, and the view of the actors. It is a part of the node and no API.
//
// A write is answered only once it is durable. An error is {"reason": "..."}.
package admin

import (
	"net/http"

	"github.com/geminga-mq/geminga/internal/broker"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
)

// Config says which node to serve.
type Config struct {
	Node      string
	Broker    *broker.Broker
	Addresses broker.Addresses
	// Ready reports whether the node takes clients.
	Ready func() bool
}

type server struct {
	Config
	mux *http.ServeMux
}

// New returns the handler of all routes.
func New(cfg Config) http.Handler {
	s := &server{Config: cfg, mux: http.NewServeMux()}
	s.routeNode()
	s.routeTenants()
	s.routeNamespaces()
	for _, domain := range names.Domains {
		s.routeTopics(domain)
		s.routeSubscriptions(domain)
	}
	s.mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		writeError(w, fault.New(fault.NotFound, "this version has no route %s %.200s; docs/compatibility.md lists those that it has",
			r.Method, r.URL.EscapedPath()))
	})
	// Without it, any web page could make a visitor's browser delete topics.
	guard := http.NewCrossOriginProtection()
	guard.SetDenyHandler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusForbidden, reason{"a web page of another origin cannot change the node; use an admin client"})
	}))
	return guard.Handler(plusAsSpace(s.mux))
}

// A handler returns what to send as JSON. Nil is an answer with no body.
type handler[Subject any] func(*http.Request, Subject) (any, error)

// route serves a pattern whose subject parse reads from the path.
func route[Subject any](s *server, pattern string, parse func(*http.Request) (Subject, error), h handler[Subject]) {
	s.handle(pattern, func(r *http.Request) (any, error) {
		subject, err := parse(r)
		if err != nil {
			return nil, err
		}
		return h(r, subject)
	})
}

func (s *server) handle(pattern string, h func(*http.Request) (any, error)) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, maxBody)
		answer, err := h(r)
		switch raw, isRaw := answer.(http.Handler); {
		case err != nil:
			writeError(w, err)
		case answer == nil:
			w.WriteHeader(http.StatusNoContent)
		case isRaw:
			raw.ServeHTTP(w, r)
		default:
			writeJSON(w, http.StatusOK, answer)
		}
	})
}

func tenantOf(r *http.Request) (string, error) {
	tenant := r.PathValue("tenant")
	return tenant, names.CheckTenant(tenant)
}

func namespaceOf(r *http.Request) (names.Namespace, error) {
	return names.NewNamespace(r.PathValue("tenant"), r.PathValue("namespace"))
}

func topicIn(domain names.Domain) func(*http.Request) (names.Topic, error) {
	return func(r *http.Request) (names.Topic, error) {
		ns, err := namespaceOf(r)
		if err != nil {
			return names.Topic{}, err
		}
		return names.NewTopic(domain, ns, r.PathValue("topic"))
	}
}

func topicPath(domain names.Domain) string {
	return " /admin/v2/" + string(domain) + "/{tenant}/{namespace}/{topic}"
}
