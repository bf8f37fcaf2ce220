// Package crash checks that a node keeps its word through crashes: no confirmed
// send is lost, no confirmed ack is undone, ids grow, and with deduplication
// nothing is stored twice.
//
// Real clients send and ack while the node crashes, and after each crash an
// audit compares what the subscriptions deliver with what was confirmed. With no
// build tag the crash is a power cut on a disk in memory. With the tag "process"
// it is also kill -9 of the real binary; make test-crash runs that.
//
// A seed, which is in each test's name, chooses when to crash and which unsynced
// data survives. It does not fix the order of goroutines.
//
// It is a part of Geminga's tests and no API.
package crash
