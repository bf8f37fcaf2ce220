// Package sleep has the two ways in which a goroutine outside an actor rests: for
// a time, or until it is woken. It is a part of the node and no API.
package sleep

import (
	"context"
	"time"
)

// For waits, and reports false if ctx has ended first.
func For(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// Wake wakes whoever waits, or next will, on a channel with room for one.
func Wake(ch chan<- struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}
