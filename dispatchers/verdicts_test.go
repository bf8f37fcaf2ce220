package dispatchers

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/entry"
)

// A producer that dies amid a message, and restarts under its name, gives its next one the same id.
func TestAnUnfinishedDeadLetterTakesNoChunksOfALaterMessage(t *testing.T) {
	t.Parallel()
	for _, kind := range []Type{Exclusive, Shared, KeyShared} {
		r := newRig(Settings{MaxRedeliveries: 1}, orders, true)
		r.publish(entry.Header{Messages: 1, Chunk: entry.Chunk{Message: 7, Count: 3}})
		for id := range 2 {
			s := r.arrive(1, kind)
			delivered, _ := r.playOut()
			require.Equal(t, []entry.Position{0}, delivered[1], "%s, consumer %d", kind, id)
			r.leave(s, r.now)
		}
		for i := range int32(3) {
			r.publish(entry.Header{Messages: 1, Chunk: entry.Chunk{Message: 7, Index: i, Count: 3}})
		}
		r.arrive(1, kind)
		delivered, buried := r.playOut()
		require.Equal(t, []entry.Position{0}, buried, kind)
		require.Equal(t, []entry.Position{1, 2, 3}, delivered[1], kind)
	}
}
