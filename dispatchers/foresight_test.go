package dispatchers

import (
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/session"
	"github.com/geminga-mq/geminga/persistence"
)

// foresee hands the core the rows from some time on, which it may have read long ago.
func (r *rig) foresee(from int64) {
	f := forecast{positions: roaring64.New(), from: from}
	for _, e := range r.entries {
		if e.DeliverAt >= from && !r.volatile() {
			f.positions.Add(uint64(e.Position))
		}
	}
	r.foreseen(f, r.now)
}

func (r *rig) delivered() (count int) {
	for more := true; more; more = r.finishRead() {
		for _, l := range r.dispatch() {
			if msg, ok := l.Message.(Deliver); ok {
				count += len(msg.Deliveries)
			}
		}
	}
	return count
}

func TestABacklogOfDelayedEntriesIsHeldWithoutBeingRead(t *testing.T) {
	const delayed = 3 * foreseeAfter
	r := newRig(Settings{}, orders, true)
	for i := range int64(delayed) {
		r.publish(entry.Header{Messages: 1, DeliverAt: r.now.Add(time.Hour).UnixMilli() + i*7919%1000})
	}
	r.publish(entry.Header{Messages: 1})
	consumer := session.Session{ID: 1}
	r.join(Join{Consumer: Consumer{Session: consumer, Mode: Mode{Type: Shared}, Window: 1 << 30}}, r.now)
	r.feedback(Feedback{Session: consumer, Permits: 1 << 20}, r.now)

	r.offer(r.entries[:foreseeAfter-1], r.now)
	_, ok := r.startForesight()
	require.False(t, ok)
	r.offer(r.entries[foreseeAfter-1:foreseeAfter], r.now)
	from, ok := r.startForesight()
	require.True(t, ok)
	f, err := readForecast(startNode(t, r.entries).journal.Reader(names.Key{}), from)
	require.NoError(t, err)
	require.Equal(t, (*persistence.Delay)(nil), f.next)
	r.foreseen(f, r.now)

	require.Equal(t, 1, r.delivered())
	require.Equal(t, foreseeAfter, r.delays.foresight.met, "entries that were read")
	require.False(t, r.sleep(time.Hour-time.Millisecond))
	require.Zero(t, r.delivered())
	require.True(t, r.sleep(2*time.Second))
	require.Equal(t, delayed, r.delivered())
}
