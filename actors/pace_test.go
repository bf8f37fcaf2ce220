package actors_test

import (
	"context"
	"fmt"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/actors"
)

func TestASlowMessageAmongQuickOnesHoldsNoOtherKey(t *testing.T) {
	t.Parallel()
	const messages, slow = 2000, 1500
	f := start(t)
	f.read("in")
	f.produce("in", messages, messages)
	var handled atomic.Int64
	release := make(chan struct{})
	defer close(release)
	f.run(actors.Consumer("c", actors.Handle("in", func(_ context.Context, m actors.Message[[]byte]) error {
		if m.Key == strconv.Itoa(slow) {
			<-release
		}
		handled.Add(1)
		return nil
	})))
	until(t, func() bool { return handled.Load() == messages-1 })
}

func TestEachMessageOfABatchHasItsOwnIdempotencyKey(t *testing.T) {
	t.Parallel()
	const messages = 300
	f := start(t)
	f.read("in")
	f.produce("in", messages, 7)
	seen, keys := make(chan actors.Message[[]byte], messages), map[string]bool{}
	f.run(actors.Consumer("c", actors.Handle("in", record(seen))))
	for range messages {
		keys[take(t, seen).IdempotencyKey] = true
	}
	require.Len(t, keys, messages)
}

// Other services store these keys, so their form can never change.
func TestTheIdempotencyKeyKeepsItsForm(t *testing.T) {
	t.Parallel()
	f := start(t)
	raw := f.read("in")
	f.send("in", "k", "first", "k", "second")
	seen := make(chan actors.Message[string], 2)
	f.run(actors.Consumer("c", actors.Handle("in", record(seen))))
	for range 2 {
		m := take(t, raw)
		id := m.ID()
		want := fmt.Sprintf("consumer:c:%d:%d:%d:%d", m.PublishTime().UnixMilli(), id.LedgerID(), id.EntryID(), max(id.BatchIdx(), 0))
		require.Equal(t, want, take(t, seen).IdempotencyKey)
	}
}
