// Package cluster decides where bundles run, and runs them. It is a part of the
// node and no API.
//
// A bundle's actor owns the journal that its topics share. It starts a topic's
// actor when someone asks for it, or when its housekeeping is due, and erases
// what a deleted topic leaves behind. A [Single] node runs every bundle itself.
//
// # A cluster
//
// A [Member] has a keeper for each bundle that it holds a copy of. A keeper is a
// goroutine, since it waits for the network and commits to Pebble; what it
// decides is in rules.go, as pure functions of a census. It applies the bundle's
// log, claims the bundle when that has no owner, and while it is the owner runs
// the bundle's actors and writes their frames. The owner of the catalog's bundle
// also runs the steward, which admits members, finishes splits and balances.
//
// Heartbeats are only hints. The log alone decides who owns a bundle, so a wrong
// suspicion costs a reconnect, and never data. docs/replication.md has the rules.
//
// # Decisions
//
//   - A keeper has no supervisor. Pebble panics with its locks held when its disk
//     fails, and a supervisor would hide that.
//   - A starting node listens before it starts JetStream. It so finds another
//     cluster's directory or a repeated name before one JetStream can delete the
//     other's logs.
//   - Founders create the catalog only when all are there and none is in a cluster.
//     The one that brings data, or else has the lowest id, starts as the sole keeper.
//   - Any node creates a bundle's log. The catalog takes the first that is recorded,
//     and the steward deletes those that lost, which saves a hop to it.
//   - A writer has one record in flight. Behind a refused one, a second would expect
//     just the sequence that a rival's claim took, and be accepted.
//   - Copies come from the owner. Its snapshot is sure to list the joiner, and
//     without an owner no one could call the joiner ready.
//   - A deposed owner needs no backoff. It follows the new one like any keeper.
//   - A deleted namespace's bundles are not sealed. Every topic has stored its
//     tombstone by then, so they can confirm nothing more.
package cluster
