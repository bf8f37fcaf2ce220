package admin

import (
	"net/http"

	"github.com/geminga-mq/geminga/internal/auth"
	"github.com/geminga-mq/geminga/internal/catalog"
)

type tenantData struct {
	AdminRoles      []string `json:"adminRoles"`
	AllowedClusters []string `json:"allowedClusters"`
}

func (s *server) routeTenants() {
	const path = " /admin/v2/tenants/{tenant}"
	s.handle("GET /admin/v2/tenants", auth.Superuser, func(*http.Request) (any, error) { return list(s.Broker.Catalog.View().Tenants()), nil })
	route(s, "GET"+path, auth.TenantAdmin, tenantOf, s.getTenant)
	route(s, "PUT"+path, auth.Superuser, tenantOf, s.putTenant)
	route(s, "POST"+path, auth.Superuser, tenantOf, s.putTenant)
	route(s, "DELETE"+path, auth.Superuser, tenantOf, func(r *http.Request, name string) (any, error) {
		return nil, s.Broker.DeleteTenant(r.Context(), name, flag(r, "force"))
	})
}

func (s *server) getTenant(_ *http.Request, name string) (any, error) {
	tenant, err := s.Broker.Catalog.View().Tenant(name)
	return tenantData{AdminRoles: list(tenant.AdminRoles), AllowedClusters: s.allowed(tenant.Clusters)}, err
}

func (s *server) putTenant(r *http.Request, name string) (any, error) {
	var body tenantData
	if err := readJSON(r, &body); err != nil {
		return nil, err
	}
	audit(r, "admin_roles", body.AdminRoles...)
	audit(r, "allowed_clusters", body.AllowedClusters...)
	if err := s.checkAllowed(name, body.AllowedClusters); err != nil {
		return nil, err
	}
	tenant := catalog.Tenant{Name: name, AdminRoles: body.AdminRoles, Clusters: s.allowed(body.AllowedClusters)}
	return nil, s.Broker.Change(r.Context(), catalog.PutTenant{Tenant: tenant, Update: r.Method == http.MethodPost})
}
