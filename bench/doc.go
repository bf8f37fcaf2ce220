// Bench measures Geminga beside other brokers on the same machine.
//
//	make bench ARGS="-json figures.json -chart rates.svg"
//	make bench ARGS="-cases node-100,latency -systems geminga,jetstream-fsync"
//	make bench ARGS="-trial failover -rounds 9"
//
// Each case prints a Markdown table. docs/performance.md has the method.
//
//   - node, cluster: the rate of one node and of three, at 1 KB and at 100 B.
//   - unbatched: the same without the client's batches, and so what they are worth.
//   - latency: to the receipt and to the delivery, at 1,000 messages a second.
//   - crowd: 100 producers, with an Exclusive, a Shared or a Key_Shared subscription.
//   - stalled: the rate of 19 Key_Shared consumers while the 20th takes nothing.
//   - steady: the rate over a minute, in which Pebble flushes and compacts.
//   - footprint: the time from exec until a server serves, and its idle memory.
//
// A -trial measures a cluster of three Geminga nodes alone, through a client with
// the default timeouts and backoff. A pause is the longest time between two
// receipts of a producer that sends one message after the other.
//
//   - failover: the pause after kill -9 of the topic's owner.
//   - move: the pause as the topic's bundle is unloaded to another node.
//   - rolling: failed sends, and the pause, as each node is restarted in turn.
//   - idle: the time to bring -bundles into use, and what they then cost. It needs Linux.
//
// The trial transactions runs on -nodes. Workers send groups of 1 or 100 messages to
// one topic, and either commit each group or only wait for its receipts.
//
// Two trials load one node, by -scale times these amounts, and print each phase's
// server CPU for one message or topic, and the peak of memory. They need Linux.
//
//   - hoard: 20,000 topics with a subscription and a message each, 1,000,000 delayed
//     messages and 500,000 ack holes; then the time from kill -9 until each kind delivers.
//   - catch-up: flat-out sends alone, and beside a reader of a backlog of 10 GB.
//
// Directories are made under TMPDIR. Point it at a real disk: on a file system
// in memory, fsync costs nothing.
//
// This is a module of its own so that Geminga does not depend on its peers. To
// add a peer, implement [broker] and enter it in [contests]; to add a figure,
// extend [sample] and [figures].
package main
