// Bench measures a Geminga node beside other brokers on the same machine.
//
//	make bench
//	make bench ARGS="-size 128 -batching=false -systems geminga"
//
// In each round every system gets a new process on loopback and an empty
// directory, and the order of the systems turns from round to round. It reports:
//
//   - ready: from exec until the server's health route answers 200.
//   - idle memory: the server's resident set two seconds later.
//   - rate: incompressible messages sent by one asynchronous producer while one
//     consumer, on another connection, checks and acks each. The clock stops
//     when every send is confirmed and the server reports nothing unacked.
//   - server CPU: user and system time of the process's whole life.
//
// Each system runs on its defaults, and those differ. Geminga confirms a send
// after fsync, JetStream before. Pulsar's client packs messages into batches and
// groups its acks, while the NATS client frames each by itself;
// -batching=false turns Pulsar's batches off.
//
// Directories are made under TMPDIR. Point it at a real disk: on a file system
// in memory, fsync costs nothing.
//
// This is a module of its own so that Geminga does not depend on its peers. To
// add a peer, implement [system]; to add a figure, extend [sample] and
// [figures].
package main
