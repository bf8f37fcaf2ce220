// Package admin serves the node's HTTP routes: Pulsar's admin and lookup API,
// health checks, and the view of the actors. It is a part of the node and no API.
//
// A write is answered only once it is durable. An error is {"reason": "..."}.
package admin

import (
	"net/http"
	"strings"

	"github.com/geminga-mq/geminga/cluster"
	"github.com/geminga-mq/geminga/internal/broker"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
)

// Config says which node to serve.
type Config struct {
	Broker    *broker.Broker
	Addresses broker.Addresses
	// Member is nil on a single node.
	Member *cluster.Member
	// Ready returns why the node takes no clients, or nil.
	Ready func() error
}

type server struct {
	Config
	mux *http.ServeMux
}

// New returns the handler of all routes.
func New(cfg Config) http.Handler {
	s := &server{Config: cfg, mux: http.NewServeMux()}
	s.routeNode()
	s.routeCluster()
	s.routeBundles()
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
		answer, err := s.serve(r, h)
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

// serve lets an admin call see whatever was done before it, on any node.
func (s *server) serve(r *http.Request, h func(*http.Request) (any, error)) (any, error) {
	if strings.HasPrefix(r.URL.Path, "/admin/") && !flag(r, "checkAllowAutoCreation") {
		if err := s.Broker.Sync(r.Context()); err != nil {
			return nil, err
		}
	}
	return h(r)
}

// Starting answers for a node that is waiting for its cluster.
func Starting(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/healthz" {
		writeJSON(w, http.StatusOK, health{"alive"})
		return
	}
	writeError(w, fault.New(fault.Unavailable, "the node is starting; its log says what it waits for"))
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
