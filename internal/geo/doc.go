// Package geo replicates topics, subscriptions and configuration to other clusters.
// It is a part of the node and no API.
//
// A topic has a subscription for each other cluster, and a replicator that consumes
// it. The replicator is a producer there, which numbers each entry by its id here. The
// other topic stores the last such id, its mark, in the write that stores the entries,
// and drops what is not past it. So a replicator stores nothing, and only sends again
// until it has a receipt. An entry that has come from another cluster is never sent on.
//
// A mark has its entry's publish time. If this topic has no such entry, its cluster has
// been rebuilt or restored and gives out ids again, so the replicator has the mark dropped.
//
// Each copy carries its id at its origin. A subscription's progress is then one id for
// each origin, which means the same in every cluster, so no markers are written.
//
// A [Service] holds a node's connections, which its replicators share. On the node that
// leads, it also tells the other clusters of partitioned topics and shared namespaces.
// [Accept] is the other end of that.
//
// # Promises
//
//   - A cluster gets another's entries once each, and in order, whichever of the two
//     restarts or moves the topic, and even from two owners at once.
//   - Nothing is dropped. While the other cluster refuses, the replicator waits, and the
//     topic's stats say why.
//   - A replicated subscription acks only what its counterpart has acked.
package geo
