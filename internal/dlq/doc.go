// Package dlq moves messages to a dead-letter topic and back, exactly once either
// way. It is a part of the node and no API.
//
// A subscription's dispatcher decides what is a dead letter, and its cursor
// numbers it. Each is acked only once its target has stored it.
package dlq
