package geo

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/policy"
	"github.com/geminga-mq/geminga/internal/sleep"
	"github.com/geminga-mq/geminga/internal/wire/pb"
)

const (
	// A round of sharing is followed by a pause restFactor times as long as it took to
	// read the catalog, and of minRest at least.
	restFactor = 20
	minRest    = 20 * time.Millisecond
	// shareRetry follows a failure, and is how soon a new leader takes over.
	shareRetry = time.Second
	// reshareEvery is how long a change to shared configuration in the other cluster lasts.
	reshareEvery = time.Minute
)

// Run keeps the service in step with the catalog until ctx ends. While leads says so,
// it shares that with the other clusters.
func (s *Service) Run(ctx context.Context, leads func() bool) {
	var sharers sync.WaitGroup
	defer sharers.Wait()
	stops := map[string]context.CancelFunc{}
	for {
		view := s.broker.Catalog.View()
		s.cutOutdated(view)
		remotes := view.Remotes()
		maps.DeleteFunc(stops, func(cluster string, stop context.CancelFunc) bool {
			gone := !slices.Contains(remotes, cluster)
			if gone {
				stop()
			}
			return gone
		})
		for _, cluster := range remotes {
			if stops[cluster] == nil {
				own, stop := context.WithCancel(ctx)
				stops[cluster] = stop
				sharers.Go(func() { (&sharer{Service: s, cluster: cluster, leads: leads}).run(own) })
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-view.Outdated():
		}
	}
}

// A sharer tells one cluster what has changed since it last did.
type sharer struct {
	*Service
	cluster string
	leads   func() bool
	// told holds each subject as the cluster has confirmed it, and failures what has been logged.
	told, failures map[string]string
	refreshed      time.Time
}

// A subject is one thing to share, under a name for the log.
type subject struct {
	name  string
	share *pb.Share
}

func (s *sharer) run(ctx context.Context) {
	for {
		view, again, rest := s.broker.Catalog.View(), shareRetry, minRest
		if !s.leads() {
			s.told = nil
		} else if s.broker.Sync(ctx) == nil { // A leader that has been deposed must not undo its heir's word.
			began := time.Now()
			view = s.broker.Catalog.View()
			all := subjects(view, s.broker.Cluster, s.cluster)
			if rest = max(rest, restFactor*time.Since(began)); s.tell(ctx, all) {
				again = reshareEvery
			}
		}
		sleep.For(ctx, rest)
		select {
		case <-ctx.Done():
			return
		case <-view.Outdated():
		case <-time.After(again):
		}
	}
}

// tell reports whether the cluster has confirmed every subject.
func (s *sharer) tell(ctx context.Context, all []subject) bool {
	told, failures, reachable := map[string]string{}, map[string]string{}, true
	refresh := time.Since(s.refreshed) >= reshareEvery
	if refresh {
		s.refreshed = time.Now()
	}
	for _, sub := range all {
		state, _ := sub.share.MarshalVT() // The generated encoders cannot fail.
		// A topic is told once, or one that has been deleted there would keep coming back.
		if s.told[sub.name] == string(state) && (!refresh || sub.share.GetSharedTopic() != nil) {
			told[sub.name] = string(state)
			continue
		}
		if !reachable {
			continue
		}
		err := s.share(ctx, s.cluster, sub.share)
		if err == nil {
			told[sub.name] = string(state)
			continue
		}
		_, reachable = errors.AsType[refusal](err)
		if failures[sub.name] = err.Error(); s.failures[sub.name] == "" && ctx.Err() == nil {
			s.log.Warn("another cluster has not taken a change; it will be told again", "cluster", s.cluster, "subject", sub.name, "cause", err)
		}
	}
	s.told, s.failures = told, failures
	return len(failures) == 0
}

// subjects lists what a cluster is to know, each after what it depends on.
func subjects(view *catalog.View, self, cluster string) (all []subject) {
	remote, _ := view.Remote(cluster) // Its sharer is about to stop.
	for _, name := range view.Tenants() {
		tenant, _ := view.Tenant(name)
		if !slices.Contains(tenant.Clusters, cluster) || name == names.System.Tenant {
			continue
		}
		if remote.Shares {
			shared := &pb.SharedTenant{Name: name, AdminRoles: tenant.AdminRoles, Clusters: tenant.Clusters}
			all = append(all, subject{"tenant " + name, &pb.Share{Subject: &pb.Share_SharedTenant{SharedTenant: shared}}})
		}
		for _, ns := range view.Namespaces(name) {
			if remote.Shares {
				all = append(all, subject{fmt.Sprint("namespace ", ns), sharedNamespace(view, ns)})
			}
			for _, topic := range view.Topics(ns, names.Persistent) {
				if topic.Partitions > 0 && slices.Contains(view.TopicPolicies(topic.Name).Remotes(self), cluster) {
					all = append(all, subject{topic.Name.String(), sharedTopic(topic.Name, topic.Partitions)})
				}
			}
		}
	}
	return all
}

func sharedTopic(name names.Topic, partitions int) *pb.Share {
	return &pb.Share{Subject: &pb.Share_SharedTopic{SharedTopic: &pb.SharedTopic{Name: name.String(), Partitions: uint32(partitions)}}}
}

// shareable leaves out the policies that Pulsar keeps for each cluster, and those
// that name this cluster's groups, or its others.
func shareable(row *policy.Row) bool {
	return row != nil && !row.PerCluster && row != policy.ResourceGroup.Row && row != policy.SyncReplication.Row
}

func sharedNamespace(view *catalog.View, ns names.Namespace) *pb.Share {
	shared := &pb.SharedNamespace{Name: ns.String()}
	values, _ := view.PolicyRecord(catalog.OnNamespace(ns))
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if shareable(policy.Named(name)) {
			shared.Policies = append(shared.Policies, &pb.SharedPolicy{Name: name, Value: values[name]})
		}
	}
	for on, grant := range view.Grants(ns) {
		if on.Topic.Local == "" {
			shared.Grants = append(shared.Grants, &pb.SharedGrant{Subscription: on.Subscription, Role: grant.Role, Actions: grant.Actions})
		}
	}
	return &pb.Share{Subject: &pb.Share_SharedNamespace{SharedNamespace: shared}}
}
