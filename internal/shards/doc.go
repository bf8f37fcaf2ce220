// Package shards keeps the state of keyed actors, and hands their turns to
// workers. It is a part of the node and no API.
//
// A keyed actor has a fixed number of shards, and a key's hash picks one. Bundles
// run a shard as they would a topic. Its inbox and its outbox are bounded, and
// live in memory and in its events. Each key's state and timers are a row that is
// read for one turn at a time, so the number of keys is bound only by the disk.
//
// The catalog lists a shard under the domain keyed://, which no client, policy or
// admin call can name. It never rests. Its inbox is short, which leaves the backlog
// in the inputs, where stats and quotas see it. A turn's id belongs to one life of
// its shard, so a late result fits nothing.
//
// The core decides; the actor commits its writes, reads rows for it, sends its
// outbox, and supervises the forwarders of its share of the input partitions.
// messages.go lists what it takes.
//
// # Promises
//
//   - A turn's state, timers and emits, and its messages' leaving the inbox, are one write.
//   - A key has one turn at a time, which sees only what is durable.
//   - A key's messages from one input partition are handled in order, and its emits
//     reach each topic in order.
//   - A failure holds its own key alone, until that key's messages fill the inbox.
//   - A topic that refuses emits holds only those. Once they fill their share of the
//     outbox, it also holds the keys that would add more, as a failure does.
//
// A crash loses the turns that were not committed, which are then handed out again.
package shards
