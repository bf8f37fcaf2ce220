// Conformance runs the integration tests that ship with Pulsar's Go client
// against Geminga.
//
//	make conformance
//	make conformance ARGS="-run '^TestReaderSeek$' -v"
//	make conformance ARGS="-group schema -waiting"
//	make conformance ARGS="-cluster relay"
//
// The tests come from the version of the client that go.mod requires, and are
// compiled in a temporary copy of its module. tests.txt lists those that need a
// broker; waiting.txt lists those that need a feature not yet built.
//
// The suite reuses topic names, changes shared policies and calls log.Fatal, so
// each test gets a process of its own and a new node with no data. It also
// fixes the broker's ports. On Linux each test therefore runs in a network
// namespace of its own, several at once; elsewhere they run one at a time.
// The few that judge by the clock run last and alone, with the node's data in memory.
// One of them fails by chance if its broker is too quick, and so gets a [hesitantNode].
//
// With -cluster each test gets three nodes, of which the first has those ports.
// In the mode direct, lookups send the client to any of them. In the mode relay,
// the first has listen.relay and is drained, so all traffic crosses to another.
//
// A test passes only if it prints its PASS line, skips nothing, and leaves a
// node that stops cleanly. There are no retries.
package main
