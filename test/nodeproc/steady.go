package nodeproc

import (
	"context"
	"time"

	"github.com/apache/pulsar-client-go/pulsar/backoff"
)

// Steady has a producer or a consumer reconnect without the Go client's pauses of up to
// a minute. Once closed has ended it keeps them away, since a client that is closed
// while it reconnects can come back.
func Steady(closed context.Context) func() backoff.Policy {
	return func() backoff.Policy { return steady{closed} }
}

type steady struct{ closed context.Context }

func (s steady) Next() time.Duration {
	if s.closed.Err() != nil {
		return time.Hour
	}
	return 200 * time.Millisecond
}
func (steady) IsMaxBackoffReached() bool { return false }
func (steady) Reset()                    {}
