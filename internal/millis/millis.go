// Package millis works with times as the node stores them: in Unix milliseconds,
// with 0 for never. It is a part of the node and no API.
package millis

import (
	"cmp"
	"time"
)

// Earlier returns the earlier of two times.
func Earlier(a, b int64) int64 { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// Time returns the zero Time for never.
func Time(ms int64) time.Time {
	if ms == 0 {
		return time.Time{}
	}
	return time.UnixMilli(ms)
}
