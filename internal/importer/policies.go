package importer

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/geminga-mq/geminga/internal/cli/rest"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/policy"
)

// values has policies as JSON. One that is nil is to be removed.
type values map[*policy.Row]json.RawMessage

// carried is a list, and not the whole table, so that no policy that names another
// cluster or a store is ever copied unasked.
var carried = []*policy.Row{
	policy.Retention.Row, policy.SizeQuota.Row, policy.AgeQuota.Row, policy.MessageTTL.Row,
	policy.SubscriptionExpiry.Row, policy.InactiveTopics.Row, policy.CompactionThreshold.Row, policy.Deduplication.Row,
	policy.MaxTopics.Row, policy.MaxProducers.Row, policy.MaxConsumers.Row, policy.MaxConsumersPerSubscription.Row,
	policy.MaxSubscriptions.Row, policy.MaxUnackedPerConsumer.Row, policy.MaxUnackedPerSubscription.Row, policy.MaxMessageSize.Row,
	policy.AutoTopicCreation.Row, policy.AutoSubscriptionCreation.Row, policy.SubscriptionTypes.Row, policy.DelayedDelivery.Row,
	policy.PublishRate.Row, policy.DispatchRate.Row, policy.SubscriptionDispatchRate.Row, policy.SubscribeRate.Row, policy.ResourceGroup.Row,
	policy.SchemaCompatibility.Row, policy.SchemaAutoUpdate.Row, policy.SchemaValidation.Row, policy.Named("schema_auto_update_strategy"),
}

// uncarried are the routes of a topic's other policies.
var uncarried = []string{"offloadPolicies", "persistence", "replicatorDispatchRate", "entryFilters", "shadowTopics"}

// notPolicies are the keys of a namespace's document that are read elsewhere, or ask for nothing.
var notPolicies = []string{"auth_policies", "replication_clusters", "allowed_clusters", "clusterThatCanDeleteNamespace", "bundles", "properties"}

var (
	noQuota   = policy.Encode(policy.Quota{Size: -1, Age: -1, Overflow: policy.HoldProducers})
	noOutflow = policy.Encode(policy.Outflow{Messages: -1, Bytes: -1, Period: 1})
	noLimit   = policy.Encode(0)
)

// lifted holds on a topic while it is copied. Until the acks are in, all of it is backlog,
// and its last entry must stay. Deduplication keeps a send from overtaking a damaged one.
var lifted = values{
	policy.Retention.Row: policy.Encode(policy.Kept{Time: -1, MiB: -1}),
	policy.SizeQuota.Row: noQuota, policy.AgeQuota.Row: noQuota,
	policy.MessageTTL.Row: noLimit, policy.SubscriptionExpiry.Row: noLimit,
	policy.MaxConsumers.Row: noLimit, policy.MaxSubscriptions.Row: noLimit, policy.MaxMessageSize.Row: noLimit,
	policy.Deduplication.Row:     policy.Encode(true),
	policy.SubscriptionTypes.Row: policy.Encode([]string{}),
	policy.PublishRate.Row:       policy.Encode(policy.Inflow{Messages: -1, Bytes: -1}),
	policy.DispatchRate.Row:      noOutflow, policy.SubscriptionDispatchRate.Row: noOutflow,
	policy.SubscribeRate.Row:       policy.Encode(policy.Subscribes{Times: -1, Period: 30}),
	policy.SchemaCompatibility.Row: policy.Encode("ALWAYS_COMPATIBLE"), policy.SchemaValidation.Row: policy.Encode(false),
}

// A holder is a namespace or a topic.
type holder struct {
	name, path string
	scope      policy.Scope
}

func onNamespace(ns names.Namespace) holder {
	return holder{ns.String(), namespacePath(ns), policy.OnNamespace}
}

func onTopic(t names.Topic) holder { return holder{t.String(), topicPath(t), policy.OnTopic} }

// get returns nil for a policy that is not set.
func (h holder) get(ctx context.Context, from side, row *policy.Row, query string) (value json.RawMessage, err error) {
	path := h.path + "/" + row.Route(h.scope).Path
	if row.Variant == "" {
		err = getIfAny(ctx, from, path+query, &value)
		return value, err
	}
	var variants policy.Document
	err = getIfAny(ctx, from, path+policy.VariantsSuffix+query, &variants)
	return variants[row.Variant], err
}

// in is get for a namespace whose document is at hand. That is preferred, since some routes
// answer with bare text, or with 0 for a policy that is not set.
func (h holder) in(ctx context.Context, from side, doc policy.Document, row *policy.Row) (json.RawMessage, error) {
	switch value := doc[row.Field]; {
	case row.Field == "":
	case !row.PerCluster && row.Variant == "":
		return value, nil
	case unset(value):
		return nil, nil
	}
	// The route picks the variant, or the value of the side's own cluster.
	return h.get(ctx, from, row, "")
}

// take adds the source's value, unless that is Pulsar's way to say "not set".
func (im *importer) take(into values, subject string, row *policy.Row, value json.RawMessage) {
	if slices.Contains([]string{"", "null", `""`, "[]", "{}", row.Unset}, compact(value)) {
		return
	}
	if parsed, err := row.Parse(value); im.report.accept(subject, err) {
		into[row] = parsed
	}
}

func compact(value json.RawMessage) string {
	var text bytes.Buffer
	_ = json.Compact(&text, value) // Only no value at all is no JSON.
	return text.String()
}

// unset reports whether a policy that is not carried has a value that asks for nothing.
func unset(value json.RawMessage) bool {
	return slices.Contains([]string{"", "null", "false", "-1", `""`, `"None"`, "[]", "{}"}, compact(value))
}

func (im *importer) namespacePolicies(ctx context.Context, ns names.Namespace, doc policy.Document) (values, error) {
	found, others, on := values{}, maps.Clone(doc), onNamespace(ns)
	for _, row := range carried {
		delete(others, row.Field)
		value, err := on.in(ctx, im.source, doc, row)
		if err != nil {
			return nil, err
		}
		im.take(found, on.name, row, value)
	}
	// Pulsar writes a dispatch rate under its old name too.
	if compact(others["clusterDispatchRate"]) == compact(doc[policy.DispatchRate.Field]) {
		delete(others, "clusterDispatchRate")
	}
	for _, key := range slices.Sorted(maps.Keys(others)) {
		if !slices.Contains(notPolicies, key) && !unset(others[key]) {
			// The value is not shown: an offload policy has credentials.
			im.report.omit(on.name, "the policy %.80q", key)
		}
	}
	return found, nil
}

// topicPolicies has those that Pulsar keeps for all clusters, under those of the source's own.
func (im *importer) topicPolicies(ctx context.Context, on holder) (values, error) {
	found := values{}
	if err := im.takeTopicPolicies(ctx, found, on, "?isGlobal=true"); err != nil {
		return nil, err
	}
	return found, im.takeTopicPolicies(ctx, found, on, "")
}

func (im *importer) takeTopicPolicies(ctx context.Context, found values, on holder, query string) error {
	for _, row := range carried {
		if row.Topic.Path == "" {
			continue
		}
		value, err := on.get(ctx, im.source, row, query)
		if err != nil {
			return err
		}
		im.take(found, on.name, row, value)
	}
	for _, route := range uncarried {
		var value json.RawMessage
		if err := getIfAny(ctx, im.source, on.path+"/"+route+query, &value); err != nil && !rest.Refused(err, http.StatusPreconditionFailed) {
			return err
		}
		if !unset(value) {
			im.report.omit(on.name, "the policy %q", route)
		}
	}
	var clusters []string
	err := getIfAny(ctx, im.source, on.path+"/replication"+query, &clusters)
	if len(clusters) > 1 {
		im.report.omit(on.name, "replication between %q; set that up after the import", clusters)
	}
	return err
}

// lift overrides those of a topic's policies that are in the way.
func (im *importer) lift(ctx context.Context, on holder) error {
	changes := values{}
	for row, free := range lifted {
		now, err := on.get(ctx, im.target, row, "?applied=true")
		if err != nil {
			return err
		}
		if compact(now) != string(free) {
			changes[row] = free
		}
	}
	refused, err := im.writePolicies(ctx, on, changes)
	if err == nil && len(refused) > 0 {
		err = refused[0]
	}
	return err
}

// restore gives the policies that lift may have set the source's values, or else those that the target had.
func (im *importer) restore(ctx context.Context, on holder, theirs values, ours policy.Document) error {
	removals, own := values{}, values{}
	for row := range lifted {
		now, err := on.get(ctx, im.target, row, "")
		if err != nil {
			return err
		}
		switch {
		case theirs[row] != nil:
			own[row] = theirs[row]
		case ours[row.Name] != nil:
			own[row] = ours[row.Name]
		case now != nil:
			removals[row] = nil
		}
	}
	// The topic's own come first, or a namespace's shorter TTL would hold in between.
	refused, err := im.writePolicies(ctx, on, own)
	if err != nil {
		return err
	}
	for _, r := range refused {
		im.report.omit(on.name, "%v; it stays lifted", r)
	}
	if err := im.setPolicies(ctx, on, removals); err != nil || len(refused) > 0 {
		return err
	}
	return im.putProperties(ctx, on.path, memo{}.property())
}

// setPolicies lists those that the target refuses.
func (im *importer) setPolicies(ctx context.Context, on holder, changes values) error {
	refused, err := im.writePolicies(ctx, on, changes)
	for _, r := range refused {
		im.report.omit(on.name, "%v", r)
	}
	return err
}

func (im *importer) writePolicies(ctx context.Context, on holder, changes values) (refused []error, err error) {
	for _, row := range carried {
		value, changed := changes[row]
		if !changed {
			continue
		}
		path := on.path + "/" + row.Route(on.scope).Path
		if row.Variant != "" {
			path += "?" + policy.VariantParameter + "=" + row.Variant
		}
		if value == nil {
			err = im.target.write(ctx, http.MethodDelete, path, nil)
		} else {
			err = im.target.write(ctx, http.MethodPost, path, value)
		}
		if rest.Refused(err, http.StatusPreconditionFailed) {
			refused = append(refused, fmt.Errorf("the policy %s: %w", row.Name, err))
		} else if err != nil {
			return nil, fmt.Errorf("set %s: %w", row.Name, err)
		}
	}
	return refused, nil
}
