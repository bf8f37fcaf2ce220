package admin

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/geminga-mq/geminga/internal/auth"
	"github.com/geminga-mq/geminga/internal/fault"
)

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

func noRoute(r *http.Request) error {
	return fault.New(fault.NotFound, "this version has no route %s %.200s; docs/compatibility.md lists those that it has", r.Method, r.URL.EscapedPath())
}
