package admin

import (
	"cmp"
	"encoding/json"
	"net/http"

	"github.com/geminga-mq/geminga/internal/auth"
	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/policy"
)

// routePolicies serves every row of the table, in each of its scopes.
func (s *server) routePolicies() {
	s.routeScope(policy.OnNamespace, namespacePath, namespaceHolder)
	for _, domain := range names.Domains {
		s.routeScope(policy.OnTopic, topicPath(domain), topicHolderIn(domain))
		s.routeScope(policy.OnSubscription, topicPath(domain)+"/subscription/{subscription}", func(r *http.Request) (catalog.Holder, error) {
			name, err := topicIn(domain)(r)
			return catalog.Holder{Topic: name, Subscription: subscriptionName(r)}, cmp.Or(err, names.CheckSubscription(subscriptionName(r)))
		})
	}
	// Pulsar's clients use these for what the table's routes do too.
	route(s, "DELETE"+namespacePath+"/removeOffloadPolicies", auth.TenantAdmin, namespaceOf, func(r *http.Request, name names.Namespace) (any, error) {
		return nil, s.changePolicy(r, catalog.OnNamespace(name), policy.Offload.Row, nil)
	})
	route(s, "POST"+namespacePath+"/resourcegroup/{group}", auth.Superuser, namespaceOf, func(r *http.Request, name names.Namespace) (any, error) {
		return nil, s.changePolicy(r, catalog.OnNamespace(name), policy.ResourceGroup.Row, policy.Encode(r.PathValue("group")))
	})
}

func (s *server) routeScope(scope policy.Scope, base string, holderOf func(*http.Request) (catalog.Holder, error)) {
	for _, row := range policy.Routed(scope) {
		on := func(method, suffix string, h func(*http.Request, catalog.Holder, *policy.Row) (any, error)) {
			rule := auth.TenantAdmin
			if row.Superuser && method != http.MethodGet {
				rule = auth.Superuser
			}
			route(s, method+base+"/"+row.Route(scope).Path+suffix, rule, holderOf, func(r *http.Request, on catalog.Holder) (any, error) {
				row, err := row.Sibling(r.URL.Query().Get(policy.VariantParameter))
				if err != nil {
					return nil, err
				}
				return h(r, on, row)
			})
		}
		if row.Variant == "" {
			on(http.MethodGet, "", s.getPolicy)
		} else {
			on(http.MethodGet, policy.VariantsSuffix, s.getQuotas)
		}
		// Pulsar sets some by one method and some by the other.
		on(http.MethodPost, "", s.setPolicy)
		on(http.MethodPut, "", s.setPolicy)
		on(http.MethodDelete, "", func(r *http.Request, on catalog.Holder, row *policy.Row) (any, error) {
			return nil, s.changePolicy(r, on, row, nil)
		})
	}
}

// getPolicy answers with no body for a policy that is not set.
func (s *server) getPolicy(r *http.Request, on catalog.Holder, row *policy.Row) (any, error) {
	own, applied, err := s.Broker.Catalog.View().Policies(on)
	everywhere := flag(r, "applied") || row == policy.Replication.Row && on.Scope() == policy.OnNamespace
	switch {
	case err != nil:
		return nil, err
	case everywhere:
		return applied.Over(policy.Replication.With(s.Broker.Defaults, []string{s.Broker.Cluster})).Applied(row), nil
	case own.JSON(row) != nil && bare(row):
		var name plainText
		return &name, json.Unmarshal(own.JSON(row), &name)
	case own.JSON(row) != nil:
		return own.JSON(row), nil
	case row == policy.MaxTopics.Row: // The Java client needs a number.
		return 0, nil
	case row.Unset != "" && (on.Scope() == policy.OnNamespace || row == policy.SchemaValidation.Row):
		return json.RawMessage(row.Unset), nil
	}
	return nil, nil
}

func (s *server) getQuotas(r *http.Request, on catalog.Holder, _ *policy.Row) (any, error) {
	quotas := policy.Document{}
	for _, row := range []*policy.Row{policy.SizeQuota.Row, policy.AgeQuota.Row} {
		answer, err := s.getPolicy(r, on, row)
		if err != nil {
			return nil, err
		}
		if quota, ok := answer.(json.RawMessage); ok {
			quotas[row.Variant] = quota
		}
	}
	return quotas, nil
}

func (s *server) setPolicy(r *http.Request, on catalog.Holder, row *policy.Row) (any, error) {
	body, err := readBody(r)
	switch query := r.URL.Query().Get(row.Route(on.Scope()).Path); {
	case err != nil:
		return nil, err
	case query != "": // A topic's TTL comes there.
		body = []byte(query)
	case len(body) == 0 && row.NoEffect: // That is how the Java client removes one of these.
		body = nil
	case len(body) > 0 && body[0] != '"' && string(body) != "null" && bare(row):
		body = policy.Encode(string(body))
	}
	return nil, s.changePolicy(r, on, row, body)
}

// bare reports whether Pulsar and its Java client write the policy, a name, with no quotes.
func bare(row *policy.Row) bool {
	return row == policy.ResourceGroup.Row || row.Name == "anti_affinity_group"
}

// changePolicy removes the policy if body is nil.
func (s *server) changePolicy(r *http.Request, on catalog.Holder, row *policy.Row, body []byte) (err error) {
	change := catalog.SetPolicy{On: on, Policy: row.Name}
	if body != nil && (!row.UnsetRemoves || string(body) != row.Unset) {
		if change.Value, err = row.Parse(body); err != nil {
			return err
		}
		values := map[string][]byte{row.Name: change.Value}
		set := policy.Load(values)
		if err := s.checkReplication(r, on.Topic.Namespace.Tenant, values, s.Broker.Policies(on.Topic)); err != nil {
			return err
		}
		if err := policy.Offload.In(set).Check(s.Archive.Place()); err != nil {
			return err
		}
		if size, most := policy.MaxMessageSize.In(set), policy.MaxMessageSize.In(s.Broker.Defaults); size > most {
			return fault.New(fault.Invalid, "%d bytes are over broker.max_message_size, which is %d; raise that first", size, most)
		}
	}
	return s.Broker.SetPolicy(r.Context(), change)
}

// takePolicies removes the table's policies from the body that creates a namespace.
func (s *server) takePolicies(r *http.Request, doc policy.Document) (map[string][]byte, error) {
	values, err := doc.Take(s.Broker.Cluster)
	for name := range values {
		if err == nil && policy.Named(name).Superuser {
			err = s.may(r, auth.Superuser, auth.Scope{})
		}
	}
	return values, err
}

// describeNamespace answers with the table's policies among the fields of rest.
func (s *server) describeNamespace(name names.Namespace, rest policies) (policy.Document, error) {
	own, _, err := s.Broker.Catalog.View().Policies(catalog.OnNamespace(name))
	doc := own.Document(s.Broker.Cluster)
	return doc, cmp.Or(err, json.Unmarshal(policy.Encode(rest), &doc))
}
