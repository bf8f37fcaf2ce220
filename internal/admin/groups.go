package admin

import (
	"net/http"

	"github.com/geminga-mq/geminga/internal/auth"
	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/policy"
)

func (s *server) routeGroups() {
	const path = " /admin/v2/resourcegroups"
	s.handle("GET"+path, auth.Superuser, func(*http.Request) (any, error) { return list(s.Broker.Catalog.View().Groups()), nil })
	s.handle("GET"+path+"/{group}", auth.Superuser, func(r *http.Request) (any, error) {
		return s.Broker.Catalog.View().Group(r.PathValue("group"))
	})
	s.handle("PUT"+path+"/{group}", auth.Superuser, s.putGroup)
	s.handle("DELETE"+path+"/{group}", auth.Superuser, func(r *http.Request) (any, error) {
		return nil, s.Broker.Change(r.Context(), catalog.DeleteGroup{Name: r.PathValue("group")})
	})
}

// putGroup leaves the rates that the body does not name as they are.
func (s *server) putGroup(r *http.Request) (any, error) {
	name := r.PathValue("group")
	if err := names.CheckGroup(name); err != nil {
		return nil, err
	}
	rates, err := s.Broker.Catalog.View().Group(name)
	if err != nil {
		rates = policy.UnlimitedGroup
	}
	if err := readJSON(r, &rates); err != nil {
		return nil, err
	}
	return nil, s.Broker.Change(r.Context(), catalog.PutGroup{Name: name, Rates: rates})
}
