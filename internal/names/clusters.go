package names

import "strings"

// replicatorPrefix is Pulsar's.
const replicatorPrefix = "pulsar.repl."

// CheckCluster checks a cluster's name.
func CheckCluster(name string) error { return checkSegment("cluster", name) }

// Replicator returns the name of the subscription that feeds a cluster, which is
// also that of the cluster's own producer elsewhere.
func Replicator(cluster string) string { return replicatorPrefix + cluster }

// ReplicatorOf undoes Replicator.
func ReplicatorOf(name string) (cluster string, kept bool) {
	return strings.CutPrefix(name, replicatorPrefix)
}
