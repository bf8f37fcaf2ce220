package dispatchers

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/txn"
)

// The successor's own cumulative ack would pass over what an abort brings back behind later entries.
func TestASuccessorGetsNothingPastAPendingCumulativeAck(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		ack    Ack
		commit bool
		want   []entry.Position
	}{
		"abort":            {Ack{ID: idOf(1)}, false, []entry.Position{0, 1, 2}},
		"commit":           {Ack{ID: idOf(1)}, true, []entry.Position{2}},
		"abort of a part":  {Ack{ID: idOf(0), Left: entry.AckSet{0b10}}, false, []entry.Position{0, 1, 2}},
		"commit of a part": {Ack{ID: idOf(0), Left: entry.AckSet{0b10}}, true, []entry.Position{0, 1, 2}},
	} {
		for _, kind := range []Type{Exclusive, Failover} {
			r, id := newRig(Settings{}, orders, true), txn.ID{Number: 1}
			for range 3 {
				r.publish(entry.Header{Messages: 2, Batch: true})
			}
			first := r.arrive(1, kind)
			r.playOut()
			r.enlist(id)
			c.ack.Cumulative, c.ack.Txn = true, &id
			require.Nil(t, r.acknowledge(c.ack))
			r.leave(first, r.now)

			r.arrive(2, kind)
			early, _ := r.playOut()
			require.NoError(t, r.check())
			r.conclude(Conclude{Txn: id, Commit: c.commit})
			late, _ := r.playOut()
			require.Equal(t, c.want, append(early[2], late[2]...), "%s, %s", name, kind)
		}
	}
}
