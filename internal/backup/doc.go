// Package backup writes, checks and restores backups. It is a part of the node
// and no API.
//
// A backup is one stream of checksummed sections, made of a [cluster.Cut]. It is
// whole only with its last section, which holds a digest of all before it. A
// restore makes a single node's directory, which no node starts in until that
// digest has matched. docs/storage-format.md has the format.
//
// # Why a cut is consistent
//
// Nothing is confirmed before it is durable, so any state that a crash of all nodes
// at once could leave is consistent. On a single node that is one snapshot of Pebble.
// In a cluster:
//
//  1. Each owner stops confirming its bundles' writes, and then takes a snapshot.
//  2. Once all have, the node that was asked reads the latest catalog, and lets them
//     go on. A write that a snapshot lacks was not confirmed until now, so nothing in
//     the cut can have come of it.
//  3. Each owner appends an empty record to each of its logs, which shows that no other
//     node has owned the bundle since step 1.
//
// A hold ends by itself after 2 s. That, a change of owner, or a bundle in use that no
// snapshot has, voids the cut.
package backup
