// Package workers is a node's door to keyed actors: it serves workers' streams,
// and reads and resets state. It stores nothing, so any node serves any actor.
// It is a part of the node and no API.
//
// A stream has a session actor, which joins each of the actor's shards wherever it
// runs, and joins it again after a restart or a move. The worker notices neither.
package workers
