package importer

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/geminga-mq/geminga/internal/auth"
	"github.com/geminga-mq/geminga/internal/cli/rest"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/policy"
)

type tenantData struct {
	AdminRoles      []string `json:"adminRoles"`
	AllowedClusters []string `json:"allowedClusters"`
}

// roleGrants has actions by role.
type roleGrants map[string][]string

// namespaceData is what a namespace's document has besides the table's policies.
type namespaceData struct {
	Auth struct {
		Namespace     roleGrants            `json:"namespace_auth"`
		Topics        map[string]roleGrants `json:"destination_auth"`
		Subscriptions map[string][]string   `json:"subscription_auth_roles"`
	} `json:"auth_policies"`
	Clusters   []string          `json:"replication_clusters"`
	Properties map[string]string `json:"properties"`
}

// copyTenant leaves the allowed clusters to the target, so that nothing starts to replicate.
func (im *importer) copyTenant(ctx context.Context, name string) error {
	var (
		path   = rest.Path("/admin/v2/tenants", name)
		theirs tenantData
		ours   *tenantData
	)
	if err := cmp.Or(im.source.Get(ctx, path, &theirs), getIfAny(ctx, im.target, path, &ours)); err != nil {
		return err
	}
	roles := slices.DeleteFunc(theirs.AdminRoles, func(role string) bool { return !im.report.accept(name, checkRole(role)) })
	if ours == nil {
		return im.target.create(ctx, path, tenantData{AdminRoles: roles})
	}
	if added := slices.DeleteFunc(roles, func(role string) bool { return slices.Contains(ours.AdminRoles, role) }); len(added) > 0 {
		im.report.change(im.DryRun, name, fmt.Sprintf("the admin roles %q, besides those that it has", added))
		ours.AdminRoles = append(ours.AdminRoles, added...)
		return im.target.write(ctx, http.MethodPost, path, ours)
	}
	return nil
}

func checkRole(role string) error {
	if strings.HasPrefix(role, "*") || strings.HasSuffix(role, "*") {
		return fmt.Errorf("the role %q, since a wildcard matches nothing here; grant each role by name", role)
	}
	return auth.CheckRole(role)
}

// copyNamespace returns the topics to copy.
func (im *importer) copyNamespace(ctx context.Context, ns names.Namespace) ([]topic, error) {
	var (
		path = namespacePath(ns)
		raw  json.RawMessage
		doc  policy.Document
		data namespaceData
		ours *namespaceData
	)
	if err := im.source.Get(ctx, path, &raw); err != nil {
		return nil, err
	}
	if err := cmp.Or(json.Unmarshal(raw, &doc), json.Unmarshal(raw, &data)); err != nil {
		return nil, fmt.Errorf("read its policies: %w", err)
	}
	if len(data.Clusters) > 1 {
		im.report.omit(ns.String(), "replication between %q; set that up after the import", data.Clusters)
	}
	values, err := im.namespacePolicies(ctx, ns, doc)
	if err != nil {
		return nil, err
	}
	im.dropRefusedGrants(ns, &data)
	if err := getIfAny(ctx, im.target, path, &ours); err != nil {
		return nil, err
	}
	if ours == nil {
		err = im.target.create(ctx, path, nil)
	} else {
		err = im.consentToNamespace(ctx, ns, values, data, *ours)
	}
	if err != nil {
		return nil, err
	}
	if err := im.copyGroup(ctx, values[policy.ResourceGroup.Row]); err != nil {
		return nil, err
	}
	if err := im.setPolicies(ctx, onNamespace(ns), values); err != nil {
		return nil, err
	}
	if err := im.grant(ctx, ns.String(), path, data.Auth.Namespace); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(data.Auth.Subscriptions)) {
		if err := im.target.write(ctx, http.MethodPost, path+segments("permissions", "subscription", name), data.Auth.Subscriptions[name]); err != nil {
			return nil, err
		}
	}
	// A Geminga node has them only on their own route.
	if err := getIfAny(ctx, im.source, path+"/properties", &data.Properties); err != nil {
		return nil, err
	}
	if err := im.putProperties(ctx, path, data.Properties); err != nil {
		return nil, err
	}
	return im.listTopics(ctx, ns, data.Auth.Topics)
}

// propertiesOf returns those of the target's topic, and none if there is no such topic.
func (im *importer) propertiesOf(ctx context.Context, name names.Topic) (properties map[string]string, err error) {
	err = getIfAny(ctx, im.target, topicPath(name)+"/properties", &properties)
	return properties, err
}

func (im *importer) putProperties(ctx context.Context, path string, properties map[string]string) error {
	if len(properties) == 0 {
		return nil
	}
	return im.target.write(ctx, http.MethodPut, path+"/properties", properties)
}

// copyGroup copies the resource group that a policy's value names, if there is one. A group that
// the target has may limit any of its namespaces.
func (im *importer) copyGroup(ctx context.Context, value json.RawMessage) error {
	var name string
	if json.Unmarshal(value, &name) != nil || name == "" {
		return nil
	}
	path, rates := rest.Path("/admin/v2/resourcegroups", name), policy.UnlimitedGroup
	var ours *policy.Group
	if err := cmp.Or(im.source.Get(ctx, path, &rates), getIfAny(ctx, im.target, path, &ours)); err != nil || ours != nil && *ours == rates {
		return err
	}
	if ours != nil {
		subject, c := "resource group "+name, change{"the rates", string(policy.Encode(ours)), string(policy.Encode(rates))}
		if !im.OverridePolicies {
			im.report.omit(subject, "the change of %s, since the target has this group already; give --override-policies to make it", c)
			return nil
		}
		im.report.change(im.DryRun, subject, c.String())
	}
	return im.target.write(ctx, http.MethodPut, path, rates)
}

func (im *importer) grant(ctx context.Context, subject, path string, grants roleGrants) error {
	for _, role := range slices.Sorted(maps.Keys(grants)) {
		if !im.grantable(subject, role, grants[role]) {
			continue
		}
		if err := im.target.write(ctx, http.MethodPost, path+segments("permissions", role), grants[role]); err != nil {
			return err
		}
	}
	return nil
}

func (im *importer) grantable(subject, role string, actions []string) bool {
	return len(actions) > 0 && im.report.accept(subject, cmp.Or(checkRole(role), auth.CheckActions(actions)))
}

// dropRefusedGrants lists those on a namespace and its subscriptions that cannot be made here.
func (im *importer) dropRefusedGrants(ns names.Namespace, data *namespaceData) {
	for _, role := range slices.Sorted(maps.Keys(data.Auth.Namespace)) {
		if !im.grantable(ns.String(), role, data.Auth.Namespace[role]) {
			delete(data.Auth.Namespace, role)
		}
	}
	reserved := data.Auth.Subscriptions
	for _, name := range slices.Sorted(maps.Keys(reserved)) {
		reserved[name] = slices.DeleteFunc(reserved[name], func(role string) bool { return !im.report.accept(ns.String(), checkRole(role)) })
		if len(reserved[name]) == 0 || !im.report.accept(ns.String(), names.CheckSubscription(name)) {
			delete(reserved, name)
		}
	}
}

// listTopics gives each topic its grants, and those of its partitions.
func (im *importer) listTopics(ctx context.Context, ns names.Namespace, grants map[string]roleGrants) ([]topic, error) {
	var topics []topic
	index := map[names.Topic]int{}
	for _, domain := range names.Domains {
		for _, suffix := range []string{"/partitioned", ""} {
			var listed []string
			if err := im.source.Get(ctx, topicsPath(domain, ns)+suffix, &listed); err != nil {
				return nil, err
			}
			for _, text := range slices.Sorted(slices.Values(listed)) {
				name, err := names.ParseTopic(text)
				if !im.report.accept(text, err) || name.Namespace != ns || brokersOwn(name) {
					continue
				}
				whole, _ := name.Parent()
				switch _, known := index[whole]; {
				case known:
				case whole != name:
					im.report.omit(text, "the topic, since it is named like a partition, and %s has none", whole.Local)
				default:
					index[name], topics = len(topics), append(topics, topic{name, suffix != "", map[names.Topic]roleGrants{}, &tally{}})
				}
			}
		}
	}
	for _, text := range slices.Sorted(maps.Keys(grants)) {
		name, err := names.ParseTopic(text)
		whole, _ := name.Parent()
		if i, known := index[whole]; known && err == nil {
			topics[i].grants[name] = grants[text]
		} else if len(grants[text]) > 0 {
			im.report.omit(text, "its grants, since no such topic is copied")
		}
	}
	return topics, nil
}

// brokersOwn reports whether Pulsar keeps a topic for its policies or its transactions.
func brokersOwn(t names.Topic) bool {
	whole, _ := t.Parent()
	return t.System() || strings.HasPrefix(t.Local, "__transaction_buffer_snapshot") || strings.HasSuffix(whole.Local, "__transaction_pending_ack")
}
