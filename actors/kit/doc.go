// Package kit is what every actor of the node shares: supervision, timers, ways
// to wait without blocking, and a registry to watch them by. It is a part of
// the node and no API.
//
// # Supervision
//
// An actor that panics is stopped, and its parent starts a new one under a new
// PID, after a backoff. Proto.Actor's own restart keeps the PID and the mailbox,
// so that a rebuilt actor would get timers, disk replies and client traffic
// meant for its predecessor, and watchers would learn nothing. With a new PID
// all of that becomes dead letters, and every watcher gets Terminated. A crash
// therefore loses the actor's memory and its mailbox, and nothing else.
//
// # Order
//
// Messages from one sender arrive in order, and Terminated arrives after all
// that the dead actor sent. Only a Watch that comes when the actor is already
// stopping can be answered ahead of what its Stop method sends.
//
// # Bounds
//
// Mailboxes are unbounded. Whoever lets work into the node bounds it by credits.
package kit
