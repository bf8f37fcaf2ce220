package dispatchers

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/txn"
)

func chunkOf(message uint64, index, count int32) entry.Header {
	return entry.Header{Messages: 1, Chunk: entry.Chunk{Message: message, Index: index, Count: count}}
}

func TestACumulativeAckTearsNoLaterMessage(t *testing.T) {
	t.Parallel()
	plain, late := entry.Header{Messages: 1}, entry.Header{Messages: 1, PublishTime: chunkPatience.Milliseconds() + 1}
	for name, c := range map[string]struct {
		entries []entry.Header
		through entry.Position
		want    []entry.Position
	}{
		"interleaved":   {[]entry.Header{chunkOf(7, 0, 2), chunkOf(8, 0, 2), chunkOf(7, 1, 2), chunkOf(8, 1, 2)}, 2, []entry.Position{1, 3}},
		"both acked":    {[]entry.Header{chunkOf(7, 0, 2), chunkOf(8, 0, 2), chunkOf(7, 1, 2), chunkOf(8, 1, 2)}, 3, nil},
		"unfinished":    {[]entry.Header{chunkOf(7, 0, 3), plain, chunkOf(7, 1, 3), plain}, 3, []entry.Position{0, 2}},
		"before batch":  {[]entry.Header{plain, chunkOf(7, 0, 2), {Messages: 2, Batch: true}, chunkOf(7, 1, 2)}, 1, []entry.Position{1, 2, 3}},
		"begun again":   {[]entry.Header{chunkOf(7, 0, 2), chunkOf(7, 0, 2), chunkOf(7, 1, 2)}, 2, nil},
		"id used again": {[]entry.Header{chunkOf(7, 0, 2), chunkOf(7, 1, 2), chunkOf(7, 0, 2), plain}, 3, []entry.Position{2}},
		"given up":      {[]entry.Header{chunkOf(7, 0, 2), late}, 1, nil},
		"slow":          {[]entry.Header{chunkOf(7, 0, 2), late, chunkOf(7, 1, 2)}, 1, []entry.Position{0, 2}},
	} {
		for _, id := range []*txn.ID{nil, {Number: 1}} {
			r := newRig(Settings{}, orders, true)
			for _, h := range c.entries {
				r.publish(h)
			}
			first := r.arrive(1, Failover)
			r.playOut()
			if id != nil {
				r.enlist(*id)
			}
			require.Nil(t, r.acknowledge(Ack{ID: idOf(c.through), Cumulative: true, Txn: id}))
			r.leave(first, r.now)
			if id != nil {
				r.conclude(Conclude{Txn: *id, Commit: true})
			}

			r.arrive(2, Failover)
			delivered, _ := r.playOut()
			require.Equal(t, c.want, delivered[2], "%s, in a transaction: %t", name, id != nil)
			require.NoError(t, r.check())
		}
	}
}

// A synchronous send of a chunk waits for its replicator's ack, and later chunks for that receipt.
func TestAReplicatorAcksAChunkByItself(t *testing.T) {
	t.Parallel()
	r := newRig(Settings{}, orders, true)
	r.sub.Name = names.Replicator("west")
	r.publish(chunkOf(7, 0, 2))
	r.arrive(1, Exclusive)
	r.playOut()
	require.Nil(t, r.acknowledge(Ack{ID: idOf(0), Cumulative: true}))
	require.True(t, r.progress.Acked(0))
}

// A consumer that got the first chunk again would begin anew, and drop the message at its last.
func TestAnAbortBringsBackNoChunkOfALaterMessage(t *testing.T) {
	t.Parallel()
	r, id := newRig(Settings{}, orders, true), txn.ID{Number: 1}
	for _, h := range []entry.Header{chunkOf(7, 0, 3), {Messages: 1}, chunkOf(7, 1, 3)} {
		r.publish(h)
	}
	r.arrive(1, Exclusive)
	r.playOut()
	r.enlist(id)
	require.Nil(t, r.acknowledge(Ack{ID: idOf(1), Cumulative: true, Txn: &id}))
	r.conclude(Conclude{Txn: id})
	r.publish(chunkOf(7, 2, 3))

	delivered, _ := r.playOut()
	require.Equal(t, []entry.Position{1, 3}, delivered[1])
	require.NoError(t, r.check())
}
