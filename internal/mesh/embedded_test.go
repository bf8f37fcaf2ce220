package mesh

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAServerThatDoesNotStopEndsTheProcess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		require.NotPanics(t, func() { mustStop(func() { time.Sleep(retireTime - time.Second) }) })
		lock := make(chan struct{})
		defer close(lock)
		require.Panics(t, func() { mustStop(func() { <-lock }) })
	})
}
