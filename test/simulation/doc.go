// Package simulation runs a cluster's real members, bundles, topics, dispatchers,
// cursors and Pebble stores under faults that a seed draws, and checks what its
// producers and consumers are told. A seed takes the same steps each time.
//
// The clock, the disks and the network are fakes, and so is JetStream: one log for
// each name, which loses nothing, behind the same bad network. Clients talk to
// topics as a gateway's connections do.
//
// Its test builds itself again through package weave, and runs that build.
package simulation
