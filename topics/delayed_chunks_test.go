package topics

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/policy"
)

// Only by its due time can a dispatcher tell that a chunk must wait for those that it holds.
func TestAChunkThatComesAfterItsDueTimeKeepsIt(t *testing.T) {
	g := newGoverned(t, policy.Set{})
	g.attach("p")
	due := g.now.Add(time.Millisecond).UnixMilli()
	for i := range int32(2) {
		header := entry.Header{Messages: 1, DeliverAt: due, Chunk: entry.Chunk{Message: 7, Index: i, Count: 2}}
		g.tell(Publish{Session: sessionOf("p"), Sends: []Send{{Header: header}}})
		require.Equal(t, due, g.stored[i].DeliverAt)
		g.sleep(5 * time.Millisecond)
	}
}
