// Package e2e tests a whole node from outside, through Pulsar's Go client and
// HTTP. It covers what the client's own suite does not: restarts, storage
// limits, supervision, and cases that have hurt users of other brokers.
//
// Each test has a node of its own, and payloads are numbers. To show that a
// message does not arrive, a test sends a later one and expects that instead.
package e2e
