package admin

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/geminga-mq/geminga/internal/auth"
	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/policy"
)

type (
	policies struct {
		Auth     grantsData  `json:"auth_policies"`
		Clusters []string    `json:"replication_clusters"`
		Bundles  bundlesData `json:"bundles"`
	}
	bundlesData struct {
		Boundaries []string `json:"boundaries"`
		Count      int      `json:"numBundles"`
	}
)

var listedDomains = map[string][]names.Domain{
	"": {names.Persistent}, "PERSISTENT": {names.Persistent}, "NON_PERSISTENT": {names.NonPersistent}, "ALL": names.Domains,
}

func (s *server) routeNamespaces() {
	const path = namespacePath
	route(s, "GET /admin/v2/namespaces/{tenant}", auth.TenantAdmin, tenantOf, s.listNamespaces)
	route(s, "PUT"+path, auth.TenantAdmin, namespaceOf, s.createNamespace)
	route(s, "GET"+path, auth.TenantAdmin, namespaceOf, func(_ *http.Request, name names.Namespace) (any, error) {
		p, err := s.policies(name)
		if err != nil {
			return nil, err
		}
		return s.describeNamespace(name, p)
	})
	route(s, "GET"+path+"/bundles", auth.Lookup, namespaceOf, func(_ *http.Request, name names.Namespace) (any, error) {
		p, err := s.policies(name)
		return p.Bundles, err
	})
	route(s, "GET"+path+"/topics", auth.Lookup, namespaceOf, func(r *http.Request, name names.Namespace) (any, error) {
		mode := r.URL.Query().Get("mode")
		if listedDomains[mode] == nil {
			return nil, fault.New(fault.Invalid, "mode %.40q: use PERSISTENT, NON_PERSISTENT or ALL", mode)
		}
		return s.listTopics(r, name, false, listedDomains[mode]...)
	})
	route(s, "DELETE"+path, auth.TenantAdmin, namespaceOf, func(r *http.Request, name names.Namespace) (any, error) {
		return nil, s.Broker.DeleteNamespace(r.Context(), name, flag(r, "force"))
	})
}

func (s *server) listNamespaces(_ *http.Request, tenant string) (any, error) {
	view, found := s.Broker.Catalog.View(), []string{}
	for _, name := range view.Namespaces(tenant) {
		found = append(found, name.String())
	}
	_, err := view.Tenant(tenant)
	return found, err
}

func (s *server) policies(name names.Namespace) (policies, error) {
	ns, err := s.Broker.Catalog.View().Namespace(name)
	if err != nil {
		return policies{}, err
	}
	p := policies{Clusters: policy.Replication.Or(s.Broker.Policies(names.Topic{Namespace: name}), []string{s.Broker.Cluster})}
	p.Auth, err = s.grants(name)
	ranges := make([]names.Range, len(ns.Bundles))
	for i, b := range ns.Bundles {
		ranges[i] = b.Range
	}
	p.Bundles = bundlesData{Boundaries: boundaries(ranges), Count: len(ranges)}
	return p, err
}

func boundaries(ranges []names.Range) []string {
	all := []string{fmt.Sprintf("0x%08x", ranges[0].Lo)}
	for _, r := range ranges {
		all = append(all, fmt.Sprintf("0x%08x", r.Hi))
	}
	return all
}

func (s *server) createNamespace(r *http.Request, name names.Namespace) (any, error) {
	var (
		body policies
		doc  policy.Document
	)
	if err := readJSON(r, &body, &doc); err != nil {
		return nil, err
	}
	values, err := s.takePolicies(r, doc)
	if err == nil && slices.ContainsFunc(body.Clusters, func(name string) bool { return name != s.Broker.Cluster }) {
		values[policy.Replication.Name], err = policy.Replication.Parse(policy.Encode(body.Clusters))
	}
	if err := cmp.Or(err, refuseOtherPolicies(doc), s.checkReplication(r, name.Tenant, values, policy.Set{})); err != nil {
		return nil, err
	}
	create := catalog.CreateNamespace{Name: name, Bundles: cmp.Or(body.Bundles.Count, s.Broker.Bundles), Policies: values}
	if given := body.Bundles.Boundaries; len(given) > 0 {
		if create.Bundles = max(len(given)-1, 1); !slices.Equal(given, boundaries(names.Ranges(create.Bundles))) {
			return nil, fault.New(fault.Unsupported, "bundles of unequal ranges are not supported; give numBundles alone")
		}
	}
	for _, role := range slices.Sorted(maps.Keys(body.Auth.Namespace)) {
		create.Grants = append(create.Grants, catalog.Grant{Role: role, Actions: body.Auth.Namespace[role]})
		audit(r, "grants", role+":"+strings.Join(body.Auth.Namespace[role], "+"))
	}
	if err := checkGrants(create.Grants); err != nil {
		return nil, err
	}
	return nil, s.Broker.Change(r.Context(), create)
}

const replicatorSchemas = "is_allow_auto_update_schema_with_replicator"

// refuseOtherPolicies keeps a caller from believing that a policy holds which
// nothing enforces. Admin clients send every policy, the unset ones too.
func refuseOtherPolicies(doc policy.Document) error {
	var all map[string]any
	if err := json.Unmarshal(policy.Encode(doc), &all); err != nil {
		return err
	}
	if auth, ok := all["auth_policies"].(map[string]any); ok {
		delete(auth, "namespace_auth")
	}
	// The Java client works the first out from the replication clusters.
	for _, known := range []string{"clusterThatCanDeleteNamespace", "bundles", "replication_clusters"} {
		delete(all, known)
	}
	for _, key := range slices.Sorted(maps.Keys(all)) {
		// A replicator may always add a schema, so for that policy it is false that says something.
		if key == replicatorSchemas && all[key] == false || key != replicatorSchemas && !unset(all[key]) {
			return fault.New(fault.Unsupported, "policy %.80q is not supported by this version; leave it out", key)
		}
	}
	return nil
}

func unset(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return !slices.ContainsFunc(slices.Collect(maps.Values(value)), func(v any) bool { return !unsetField(v) })
	case []any:
		return len(value) == 0
	case float64:
		return value == 0 || value == -1
	case string:
		return slices.Contains([]string{"", "None", "Full", "UNDEFINED"}, value)
	}
	return value == nil || value == false
}

// unsetField is stricter, since within a policy -1 means "without limit".
func unsetField(value any) bool { return value != -1.0 && unset(value) }
