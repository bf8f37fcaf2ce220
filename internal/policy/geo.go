package policy

import (
	"slices"

	"github.com/geminga-mq/geminga/internal/names"
)

// MaxClusters is the most clusters that a policy can name, and that one can know.
const MaxClusters = 100

// The policies of geo-replication.
var (
	Replication = define(Row{
		Name: "replication_clusters", Help: "the clusters that hold the messages", Idle: true,
		Namespace: Route{"replication", "clusters"}, Topic: Route{"replication", "replication-clusters"},
		Flags: []Flag{{Name: "clusters", Short: "c", Help: "names, with commas", syntax: words}},
	}, []string{}, checkClusters)

	SyncReplication = define(Row{
		Name: "sync_replication", Help: "which other clusters must have stored a message before its send is confirmed",
		Namespace: Route{"syncReplication", "sync-replication"}, Topic: Route{"syncReplication", "sync-replication"}, Field: "sync_replication",
		Flags: []Flag{
			{Name: "clusters", Short: "c", Key: "clusters", Field: "clusters", Optional: true, Help: "those that count; by default all replication clusters", syntax: words},
			{Name: "acks", Short: "a", Key: "acks", Field: "acks", Default: "0", Help: "how many of them, this one not counted; 0: all", syntax: number},
			{Name: "disable", Short: "d", Key: "disabled", Field: "disabled", Default: "false", Help: "wait for none, whatever the namespace does", Switch: true, syntax: truth},
		},
	}, Synchrony{Disabled: true}, func(s Synchrony) error {
		if s.Acks < 0 || s.Acks >= MaxClusters {
			return invalid("acks is %d: use 1 to %d, or 0 for all", s.Acks, MaxClusters-1)
		}
		return checkClusters(s.Clusters)
	})

	ReplicatorDispatchRate = define(outflowRow("replicator_dispatch_rate", "each other cluster is sent a topic's messages",
		Route{"replicatorDispatchRate", "replicator-dispatch-rate"}, "replicatorDispatchRate"), noOutflow, Outflow.check)
)

// A Synchrony says whom a send waits for.
type Synchrony struct {
	Clusters []string `json:"clusters,omitempty"`
	Acks     int      `json:"acks"`
	Disabled bool     `json:"disabled"`
}

func checkClusters(clusters []string) error {
	if len(clusters) > MaxClusters {
		return invalid("%d clusters: name at most %d", len(clusters), MaxClusters)
	}
	for _, name := range clusters {
		if err := names.CheckCluster(name); err != nil {
			return err
		}
	}
	return nil
}

// Remotes lists, in order, where the cluster self sends the messages of a topic that
// has s. One that is not among the replication clusters sends none.
func (s Set) Remotes(self string) []string {
	if all := Replication.In(s); slices.Contains(all, self) {
		return others(all, self)
	}
	return nil
}

// Quorum returns how many of which other clusters a send waits for; 0 if it waits
// for none. A synchronous topic needs one at least, even if it has none.
func (s Set) Quorum(self string) (need int, of []string) {
	rule := SyncReplication.In(s)
	if rule.Disabled {
		return 0, nil
	}
	if of = others(rule.Clusters, self); len(rule.Clusters) == 0 {
		of = s.Remotes(self)
	}
	if rule.Acks == 0 {
		return max(len(of), 1), of
	}
	return rule.Acks, of
}

// CheckQuorum refuses a set under which no send could ever be confirmed.
func (s Set) CheckQuorum(self string) error {
	need, of := s.Quorum(self)
	remotes := s.Remotes(self)
	if fed := slices.DeleteFunc(slices.Clone(of), func(name string) bool { return !slices.Contains(remotes, name) }); len(fed) < need {
		return invalid("sync-replication waits for %d of the other clusters %v, and messages are replicated to %v; change it, or the replication clusters",
			need, of, remotes)
	}
	return nil
}

func others(clusters []string, self string) []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(clusters))), func(name string) bool { return name == self })
}
