// Package cluster checks that a cluster of real processes keeps its word: no
// confirmed send is lost, stored twice or reordered, no confirmed ack is undone,
// and sends and deliveries resume.
//
// Named producers and consumers that ack with receipts run through each test's
// failures, and reconnect as any application's would. An audit at the end compares
// what the topics hold with what was confirmed. The tests need the build tag
// "process"; make test-cluster runs them.
//
// It is a part of Geminga's tests and no API.
package cluster
