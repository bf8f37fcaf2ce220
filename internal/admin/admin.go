// Package admin serves the node's HTTP routes: Pulsar's admin and lookup API,
// health checks, and the view of the actors. It is a part of the node and no API.
//
// A write is answered only once it is durable. An error is {"reason": "..."}.
package admin

import (
	"cmp"
	"log/slog"
	"net/http"
	"strings"

	"github.com/geminga-mq/geminga/cluster"
	"github.com/geminga-mq/geminga/internal/archive"
	"github.com/geminga-mq/geminga/internal/auth"
	"github.com/geminga-mq/geminga/internal/broker"
	"github.com/geminga-mq/geminga/internal/dlq"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/identity"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/observe"
	"github.com/geminga-mq/geminga/internal/workers"
)

// Config says which node to serve.
type Config struct {
	Broker      *broker.Broker
	Addresses   broker.Addresses
	Workers     *workers.Service
	DeadLetters *dlq.Office
	Archive     *archive.Archive
	// Member is nil on a single node.
	Member   *cluster.Member
	Observer *observe.Observer
	// Metrics is nil if they are off.
	Metrics http.Handler
	// Ready returns why the node takes no clients, or nil.
	Ready    func() error
	Verifier *identity.Verifier
	// Hosts are the names that requests may be addressed to, besides localhost,
	// addresses and those of the node's certificate.
	Hosts []string
	// Log gets a line for each change.
	Log *slog.Logger
}

type server struct {
	Config
	mux   *http.ServeMux
	rules map[string]auth.Rule // by pattern
}

// New returns the handler of all routes.
func New(cfg Config) http.Handler {
	s := newServer(cfg)
	return plusAsSpace(s.oldRoutes(s.mux))
}

func newServer(cfg Config) *server {
	s := &server{Config: cfg, mux: http.NewServeMux(), rules: map[string]auth.Rule{}}
	s.routeNode()
	s.handle("GET /api/v1/whoami", auth.Public, s.whoami)
	s.routeObserver()
	s.routeProfiles()
	s.routeConsole()
	s.routeCluster()
	s.routeArchive()
	s.routeBackup()
	s.routeClusters()
	s.routeBrokers()
	s.routeSettings()
	s.routeProperties()
	s.routeBundles()
	s.routeSweeps()
	s.routeKeyed()
	s.routeDeadLetters()
	s.routeTenants()
	s.routeTransactions()
	s.routeNamespaces()
	s.routePermissions()
	s.routeSchemas()
	for _, domain := range names.Domains {
		s.routeTopics(domain)
		s.routeSubscriptions(domain)
		s.routeCompaction(domain)
		s.routeBacklogs(domain)
		s.routePeeks(domain)
	}
	s.mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { writeError(w, noRoute(r)) })
	return s
}

func noRoute(r *http.Request) error {
	return fault.New(fault.NotFound, "this version has no route %s %.200s; docs/compatibility.md lists those that it has", r.Method, r.URL.EscapedPath())
}

// A handler returns what to send as JSON. Nil is an answer with no body.
type handler[Subject any] func(*http.Request, Subject) (any, error)

// route serves a pattern to those who pass rule, with a subject that parse reads
// from the request. The rule's scope is what the wildcards {tenant}, {namespace},
// {topic} and {subscription} name; without them it is the subject.
func route[Subject any](s *server, pattern string, rule auth.Rule, parse func(*http.Request) (Subject, error), h handler[Subject]) {
	inPath := strings.Contains(pattern, "{tenant}")
	s.register(pattern, rule, func(r *http.Request) (any, error) {
		first := rule
		if !inPath && rule != auth.Nobody {
			first = min(rule, auth.AnyRole)
		}
		if err := s.admit(r, first); err != nil {
			return nil, err
		}
		subject, err := parse(r)
		if err == nil && !inPath {
			err = s.may(r, rule, subjectScope(subject))
		}
		if err != nil {
			return nil, err
		}
		return h(r, subject)
	})
}

// handle is route for a handler that has no subject. An answer that is an
// http.Handler writes the response itself.
func (s *server) handle(pattern string, rule auth.Rule, h func(*http.Request) (any, error)) {
	s.register(pattern, rule, func(r *http.Request) (any, error) {
		if err := s.admit(r, rule); err != nil {
			return nil, err
		}
		return h(r)
	})
}

// admit checks a rule on the path's scope. It lets an admin call see whatever was
// done before it, on any node, a revoked grant included.
func (s *server) admit(r *http.Request, rule auth.Rule) error {
	if err := s.may(r, rule, pathScope(r)); err != nil || !strings.HasPrefix(r.URL.Path, "/admin/") || r.Method == http.MethodGet && flag(r, "checkAllowAutoCreation") {
		return err
	}
	if err := s.Broker.Sync(r.Context()); err != nil {
		return err
	}
	return cmp.Or(s.may(r, rule, pathScope(r)), s.spareKeyed(r))
}

// register is for route and handle alone, which check the rule.
func (s *server) register(pattern string, rule auth.Rule, h func(*http.Request) (any, error)) {
	s.rules[pattern] = rule
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Frame-Options", "DENY")
		r.Body = http.MaxBytesReader(w, r.Body, maxBody)
		answer, err := s.guarded(r, rule, h)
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
