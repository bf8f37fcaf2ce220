package main

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

// A call is a write or a sync of a file, as strace has seen it.
type call struct {
	sync       bool
	path, data string
	// It began no sooner than start, and had ended by end.
	start, end time.Time
}

// tracedCall matches a call that has succeeded, in the output of strace -ff -ttt -T -y.
var tracedCall = regexp.MustCompile(`^(\d+\.\d+) (\w+)\(\d+<([^>]*)>(.*)\) += \d+.* <(\d+\.\d+)>\n?$`)

// parseTrace returns the calls on the files below dir.
func parseTrace(text, dir string) (calls []call) {
	seconds := func(text string) time.Duration {
		d, _ := time.ParseDuration(text + "s") // The pattern has seen to it.
		return d
	}
	for line := range strings.Lines(text) {
		if m := tracedCall.FindStringSubmatch(line); m != nil && strings.HasPrefix(m[3], dir) {
			start := time.Unix(0, 0).Add(seconds(m[1]))
			calls = append(calls, call{strings.HasSuffix(m[2], "sync"), m[3], m[4], start, start.Add(seconds(m[5]))})
		}
	}
	return calls
}

// A request is what a client has asked at one time, and had confirmed at another.
type request struct {
	kind string
	// marker is text that is stored with it. An ack has none, so nothing else is asked meanwhile.
	marker          string
	asked, answered time.Time
}

// syncedIn reports whether a node wrote the request to a file, and then synced that file, before the answer.
func (r request) syncedIn(calls []call) bool {
	return slices.ContainsFunc(calls, func(write call) bool {
		return !write.sync && write.start.After(r.asked) && strings.Contains(write.data, r.marker) &&
			slices.ContainsFunc(calls, func(sync call) bool {
				return sync.sync && sync.path == write.path && !sync.start.Before(write.end) && sync.end.Before(r.answered)
			})
	})
}
