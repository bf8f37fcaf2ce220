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
package cluster
