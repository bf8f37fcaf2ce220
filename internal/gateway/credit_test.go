package gateway

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/semaphore"
)

const nodeCredit = 2 * maxConnectionCredit

// taking returns once a take has ended or waits.
func taking(ctx context.Context, c *credit, n int64) chan error {
	done := make(chan error, 1)
	go func() { done <- c.take(ctx, n) }()
	synctest.Wait()
	return done
}

func TestAConnectionWaitsAtItsOwnLimit(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		c := newCredit(semaphore.NewWeighted(nodeCredit))
		require.NoError(t, c.take(t.Context(), maxConnectionCredit))
		done := taking(t.Context(), c, 1)
		require.Empty(t, done)
		require.True(t, c.starved())
		c.give(maxConnectionCredit)
		require.NoError(t, <-done)

		c.owe(maxConnectionCredit)
		done = taking(t.Context(), c, 1)
		require.Empty(t, done)
		require.False(t, c.starved(), "unread replies are the client's fault")
		c.owe(-maxConnectionCredit)
		require.NoError(t, <-done)
	})
}

func TestClosingReturnsExactlyWhatWasTaken(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		node := semaphore.NewWeighted(nodeCredit)
		holder, waiter := newCredit(node), newCredit(node)
		require.NoError(t, holder.take(t.Context(), nodeCredit))
		done := taking(t.Context(), waiter, 1)
		require.Empty(t, done)

		waiter.close()
		holder.close()
		holder.give(nodeCredit)
		require.ErrorIs(t, <-done, context.Canceled)
		require.True(t, node.TryAcquire(nodeCredit))
		require.False(t, node.TryAcquire(1))
	})
}
