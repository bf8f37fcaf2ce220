package dispatchers

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/session"
)

func TestTheChunksOfASuspectGoToOneConsumer(t *testing.T) {
	t.Parallel()
	r := newRig(Settings{MaxRedeliveries: 3}, orders, true)
	dying := r.arrive(1, Shared)
	for i := range int32(3) {
		r.publish(entry.Header{Messages: 1, Chunk: entry.Chunk{Message: 7, Index: i, Count: 3}})
	}
	r.playOut()
	r.arrive(2, Shared)
	r.arrive(3, Shared)
	// Both get a message, and the one whose turn is next stays busy with it.
	r.sessions[dying].permits = 0
	r.publish(entry.Header{Messages: 1})
	r.publish(entry.Header{Messages: 1})
	r.playOut()
	r.leave(dying, r.now)
	next := r.picker.(*roundRobin).levels[0]
	idle := next.consumers[(next.turn+1)%2]
	r.ack(r.pending.heldBy(idle)[0], nil)

	delivered, _ := r.playOut()
	require.Equal(t, map[session.ID][]entry.Position{idle.Session.ID: {0, 1, 2}}, delivered)
	require.NoError(t, r.check())
}
