// Package mesh connects the nodes of a cluster: NATS for logs and heartbeats,
// and Proto.Actor's remote for messages between actors. One secret gives mutual
// TLS on both, and a link ends when the secret that its peer proved is retired.
// It is a part of the node and no API.
//
// # Remote actors
//
// Messages to another node are numbered, and arrive in order or not at all. A
// PID of a remote actor belongs to one life of the link to its node. At a gap, a
// lost connection or a silence, that life ends on both sides: each watcher gets
// Terminated, and the PIDs are dead for good. So actors meet one kind of failure,
// near or far, and no message arrives after one that was lost.
package mesh
