package admin

import (
	"net/http"

	"github.com/geminga-mq/geminga/internal/auth"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
)

func (s *server) routeKeyed() {
	const path = " /api/v1/keyed/{tenant}/{namespace}"
	route(s, "GET"+path, auth.Consume, namespaceOf, s.listKeyed)
	on := func(method, suffix string, rule auth.Rule, h handler[names.Keyed]) {
		route(s, method+path+"/{keyed}"+suffix, rule, keyedOf, h)
	}
	on("GET", "", auth.Consume, func(r *http.Request, actor names.Keyed) (any, error) {
		return s.Workers.Describe(r.Context(), actor)
	})
	on("GET", "/work", auth.Consume, s.upgradeWorker)
	on("GET", "/keys", auth.Consume, func(r *http.Request, actor names.Keyed) (any, error) {
		return s.Workers.List(r.Context(), actor, r.URL.Query().Get("from"))
	})
	on("GET", "/state", auth.Consume, func(r *http.Request, actor names.Keyed) (any, error) {
		key, err := required(r, "key")
		if err != nil {
			return nil, err
		}
		return s.Workers.Read(r.Context(), actor, key)
	})
	on("DELETE", "/state", auth.TenantAdmin, func(r *http.Request, actor names.Keyed) (any, error) {
		key, err := required(r, "key")
		if err != nil {
			return nil, err
		}
		return nil, s.Workers.Reset(r.Context(), actor, key)
	})
	on("DELETE", "/inputs", auth.TenantAdmin, s.removeInput)
	on("DELETE", "", auth.TenantAdmin, func(r *http.Request, actor names.Keyed) (any, error) {
		return nil, s.Broker.DeleteKeyed(r.Context(), actor, nil)
	})
}

func keyedOf(r *http.Request) (names.Keyed, error) {
	ns, err := namespaceOf(r)
	if err != nil {
		return names.Keyed{}, err
	}
	return names.NewKeyed(ns, r.PathValue("keyed"))
}

// required reads a query parameter that may be empty, but not missing.
func required(r *http.Request, name string) (string, error) {
	if query := r.URL.Query(); query.Has(name) {
		return query.Get(name), nil
	}
	return "", fault.New(fault.Invalid, "add the parameter ?%s=", name)
}

func (s *server) listKeyed(r *http.Request, ns names.Namespace) (any, error) {
	if err := s.Broker.Sync(r.Context()); err != nil {
		return nil, err
	}
	view, found := s.Broker.Catalog.View(), []string{}
	for _, actor := range view.KeyedIn(ns) {
		found = append(found, actor.String())
	}
	_, err := view.Namespace(ns)
	return found, err
}

func (s *server) removeInput(r *http.Request, actor names.Keyed) (any, error) {
	input, err := names.ParseTopic(r.URL.Query().Get("topic"))
	if err != nil {
		return nil, err
	}
	return nil, s.Broker.DeleteKeyed(r.Context(), actor, &input)
}
