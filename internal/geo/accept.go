package geo

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/geminga-mq/geminga/internal/auth"
	"github.com/geminga-mq/geminga/internal/broker"
	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/policy"
	"github.com/geminga-mq/geminga/internal/wire/pb"
	"github.com/geminga-mq/geminga/topics"
)

// CheckEnds refuses what is meant for another cluster. A wrong address could otherwise
// have a cluster feed itself.
func CheckEnds(b *broker.Broker, from, to string) error {
	switch {
	case to != b.Cluster:
		return fault.New(fault.NotAllowed, "this is cluster %s, and not %.80q; mend that cluster's address, or the cluster.name here", b.Cluster, to)
	case from == to:
		return fault.New(fault.NotAllowed, "both clusters are called %s; give each its own cluster.name", to)
	}
	return names.CheckCluster(from)
}

// EnsureTopic creates the counterpart of another cluster's topic, whatever the policies
// say of creating topics. partitions counts those of the topic that it is a partition of.
func EnsureTopic(ctx context.Context, b *broker.Broker, name names.Topic, partitions uint32) error {
	if parent, index := name.Parent(); index >= 0 {
		return followPartitions(ctx, b, parent, max(int(partitions), index+1))
	}
	return followPartitions(ctx, b, name, 0)
}

func followPartitions(ctx context.Context, b *broker.Broker, name names.Topic, count int) error {
	if name.System() || name.Domain != names.Persistent {
		return fault.New(fault.NotAllowed, "%s is not a topic that can be replicated", name)
	}
	topic, err := b.Catalog.View().Topic(name)
	if err != nil {
		if err := b.Change(ctx, catalog.CreateTopic{Name: name, Partitions: count}); !errors.Is(err, fault.Exists) {
			return err
		}
		topic, err = b.Catalog.View().Topic(name)
	}
	switch {
	case err != nil:
		return err
	case (topic.Partitions == 0) != (count == 0):
		return fault.New(fault.NotAllowed, "%s has %d partitions in cluster %s, and %d where it comes from; delete it in one of the two",
			name, topic.Partitions, b.Cluster, count)
	case topic.Partitions < count:
		return b.Grow(ctx, name, count)
	}
	return nil
}

// Accept applies what another cluster shares. The caller has checked that it may.
func Accept(ctx context.Context, b *broker.Broker, log *slog.Logger, share *pb.Share) error {
	if err := CheckEnds(b, share.From, share.To); err != nil {
		return err
	}
	switch subject := share.Subject.(type) {
	case *pb.Share_SharedTopic:
		name, err := names.ParseTopic(subject.SharedTopic.Name)
		if err != nil {
			return err
		}
		return followPartitions(ctx, b, name, int(subject.SharedTopic.Partitions))
	case *pb.Share_SharedProgress:
		return acceptProgress(ctx, b, share.From, subject.SharedProgress)
	}
	if err := b.Sync(ctx); err != nil {
		return err
	}
	if sender, _ := b.Catalog.View().Remote(share.From); sender.Shares {
		return fault.New(fault.NotAllowed, "clusters %s and %s each share their configuration with the other; turn that off in one", share.From, share.To)
	}
	switch subject := share.Subject.(type) {
	case *pb.Share_SharedTenant:
		return acceptTenant(ctx, b, subject.SharedTenant)
	case *pb.Share_SharedNamespace:
		return acceptNamespace(ctx, b, log.With("from", share.From), subject.SharedNamespace)
	}
	return fault.New(fault.Unsupported, "cluster %s does not know what it is told; upgrade it", share.To)
}

func acceptProgress(ctx context.Context, b *broker.Broker, from string, shared *pb.SharedProgress) error {
	name, err := names.ParseTopic(shared.Topic)
	if err := cmp.Or(err, names.CheckSubscription(shared.Subscription)); err != nil {
		return err
	}
	if err := EnsureTopic(ctx, b, name, shared.Partitions); err != nil {
		return err
	}
	msg := topics.CatchUp{From: from, Subscription: shared.Subscription, Life: shared.Life}
	for _, mark := range shared.Acked[:min(len(shared.Acked), policy.MaxClusters)] {
		msg.Acked = append(msg.Acked, MarkOf(mark))
	}
	if len(shared.Lacks) > maxLacks {
		return fault.New(fault.Invalid, "a report names %d runs of entries that it lacks, and the limit is %d", len(shared.Lacks), maxLacks)
	}
	for _, mark := range shared.Lacks {
		msg.Lacks = append(msg.Lacks, MarkOf(mark))
	}
	return b.Tell(ctx, name, msg)
}

func acceptTenant(ctx context.Context, b *broker.Broker, shared *pb.SharedTenant) error {
	if err := names.CheckTenant(shared.Name); err != nil {
		return err
	}
	old, missing := b.Catalog.View().Tenant(shared.Name)
	if missing == nil && slices.Equal(old.AdminRoles, shared.AdminRoles) && slices.Equal(old.Clusters, shared.Clusters) {
		return nil
	}
	tenant := catalog.Tenant{Name: shared.Name, AdminRoles: shared.AdminRoles, Clusters: shared.Clusters}
	return b.Change(ctx, catalog.PutTenant{Tenant: tenant, Update: missing == nil})
}

func acceptNamespace(ctx context.Context, b *broker.Broker, log *slog.Logger, shared *pb.SharedNamespace) error {
	name, err := names.ParseNamespace(shared.Name)
	if err != nil {
		return err
	}
	values := map[string][]byte{}
	for _, p := range shared.Policies {
		row := policy.Named(p.Name)
		if !shareable(row) {
			return fault.New(fault.Unsupported, "cluster %s does not know policy %.80q; upgrade it", b.Cluster, p.Name)
		}
		if values[p.Name], err = row.Parse(p.Value); err != nil {
			return err
		}
	}
	if _, missing := b.Catalog.View().Namespace(name); missing != nil {
		err = b.Change(ctx, catalog.CreateNamespace{Name: name, Bundles: b.Bundles, Policies: values})
	} else if setPolicies(ctx, b, log, name, values) != nil {
		// One value can contradict another that is about to change.
		err = setPolicies(ctx, b, log, name, values)
	}
	return cmp.Or(err, setGrants(ctx, b, name, shared.Grants))
}

func setPolicies(ctx context.Context, b *broker.Broker, log *slog.Logger, name names.Namespace, values map[string][]byte) (err error) {
	on := catalog.OnNamespace(name)
	old, _ := b.Catalog.View().PolicyRecord(on)
	for _, row := range policy.Rows() {
		if shareable(row) && !bytes.Equal(old[row.Name], values[row.Name]) {
			log.Info("shared configuration changes a policy", "namespace", name.String(), "policy", row.Name, "was", string(old[row.Name]), "becomes", string(values[row.Name]))
			err = cmp.Or(err, b.SetPolicy(ctx, catalog.SetPolicy{On: on, Policy: row.Name, Value: values[row.Name]}))
		}
	}
	return err
}

// setGrants replaces those on the namespace and its subscriptions' names.
func setGrants(ctx context.Context, b *broker.Broker, name names.Namespace, shared []*pb.SharedGrant) error {
	type holder struct{ subscription, role string }
	old, changes := map[holder][]string{}, map[string][]catalog.Grant{}
	for on, grant := range b.Catalog.View().Grants(name) {
		if on.Topic.Local == "" {
			old[holder{on.Subscription, grant.Role}] = grant.Actions
		}
	}
	for _, g := range shared {
		if err := checkGrant(g); err != nil {
			return err
		}
		if !slices.Equal(old[holder{g.Subscription, g.Role}], g.Actions) {
			changes[g.Subscription] = append(changes[g.Subscription], catalog.Grant{Role: g.Role, Actions: g.Actions})
		}
		delete(old, holder{g.Subscription, g.Role})
	}
	for revoked := range old {
		changes[revoked.subscription] = append(changes[revoked.subscription], catalog.Grant{Role: revoked.role})
	}
	for subscription, grants := range changes {
		if err := b.Change(ctx, catalog.PutGrants{On: auth.OnSubscription(names.Topic{Namespace: name}, subscription), Grants: grants}); err != nil {
			return err
		}
	}
	return nil
}

func checkGrant(g *pb.SharedGrant) (err error) {
	if g.Subscription != "" {
		err = names.CheckSubscription(g.Subscription)
	}
	if g.Role != catalog.NoRole {
		err = cmp.Or(err, auth.CheckRole(g.Role))
	}
	return err
}
