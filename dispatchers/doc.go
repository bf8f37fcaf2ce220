// Package dispatchers delivers a subscription's entries to its consumers. It is
// a part of the node and no API.
//
// The core decides who gets what. It holds positions only: the actor fetches the
// entry that the core wants next, from the node's cache or the disk, and offers
// it. The actor is in the files actor*.go; all others have no clock, lock or
// goroutine.
//
// Start at dispatcher.handle, which lists every message. A delivery goes through
// deliver.go, an ack through acks.go, and both leave by outbox.go.
//
// # Promises
//
//   - Only durable entries are delivered, the lowest position first.
//   - Nothing is delivered that is aborted, has a pending ack, or is at or after
//     the first entry of an open transaction.
//   - Exclusive and Failover feed one consumer at a time, in order.
//   - Compacted consumers get a View first, and then every entry after it.
//   - Key_Shared leaves a key's unacked entries with one consumer at a time, and
//     in order unless they are nacked. A slow consumer holds up only its own keys.
//   - An ack, a seek and a consumer's leaving are confirmed only once the cursor
//     has made all before them durable. A nacked entry waits in the same way for
//     its new redelivery count, unless its consumer leaves first.
//
// The dispatcher stores nothing. When it crashes its consumers reconnect, and
// get everything that the cursor does not hold as acked.
package dispatchers
