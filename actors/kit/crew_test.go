package kit

import (
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
)

// The bubble also fails if a goroutine is left at its end.
func TestACrewKeepsFewGoroutinesAndMakesNoWorkWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c crew
		var started atomic.Int64
		occupy := func(count int) (release chan struct{}) {
			release = make(chan struct{})
			for range count {
				c.Schedule(func() {
					started.Add(1)
					<-release
				})
			}
			synctest.Wait()
			require.EqualValues(t, count, started.Swap(0))
			return release
		}
		close(occupy(2 * maxIdleHands))
		synctest.Wait()
		require.Len(t, c.idle, maxIdleHands)

		release := occupy(1)
		require.Len(t, c.idle, maxIdleHands-1)
		c.dismiss()
		close(release)
		close(occupy(1))
	})
}
