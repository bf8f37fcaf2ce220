package archive

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/persistence"
)

// A countedCache has room for six segments of one entry each.
type countedCache struct {
	*cache
	mu      sync.Mutex
	fetched []entry.Position
	failure error
}

func newCountedCache(t *testing.T) *countedCache {
	c := &countedCache{}
	c.cache = newCache(6, func(_ context.Context, s persistence.Segment) ([]byte, error) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.fetched = append(c.fetched, s.First)
		return []byte{byte(s.First)}, c.failure
	})
	t.Cleanup(c.close)
	return c
}

// read returns what reading a segment has made the cache fetch.
func (c *countedCache) read(t *testing.T, p entry.Position) ([]entry.Position, error) {
	var run []persistence.Segment
	for i := range entry.Position(5) {
		run = append(run, persistence.Segment{First: p + i, Last: p + i, Size: 1})
	}
	c.fetched = nil
	object, err := c.get(t.Context(), run[0], run[1:])
	require.Equal(t, []byte{byte(p)}, object)
	synctest.Wait()
	require.LessOrEqual(t, c.size(func(*slot) bool { return true }), c.limit)
	return c.fetched, err
}

func TestOnlyAReaderThatGoesOnIsReadAheadOf(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCountedCache(t)
		fetches := func(p entry.Position, want ...entry.Position) {
			t.Helper()
			fetched, err := c.read(t, p)
			require.NoError(t, err)
			require.ElementsMatch(t, want, fetched)
		}
		fetches(50, 50)
		fetches(0, 0)
		fetches(1, 1, 2, 3, 4)
		for p := entry.Position(2); p < 20; p++ {
			fetches(p, p+3)
		}
	})
}

func TestAFailureIsNotCached(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCountedCache(t)
		c.failure = errors.New("down")
		_, err := c.read(t, 0)
		require.ErrorIs(t, err, c.failure)
		c.failure = nil
		_, err = c.read(t, 0)
		require.NoError(t, err)
	})
}
