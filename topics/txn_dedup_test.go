package topics

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/txn"
	"github.com/geminga-mq/geminga/persistence"
)

// stores reports whether a send is stored. Transaction 0 is none.
func (d *desk) stores(number uint64, sequence int64, messages int32) bool {
	d.core.Deduplication = true
	before, s := d.core.index.End, Send{Header: entry.Header{Messages: messages}, Sequence: sequence}
	if number != 0 {
		s.Txn = &txn.ID{Number: number}
		d.do(Enlist{Txn: *s.Txn, Deadline: epoch.Add(24 * time.Hour).UnixMilli()})
	}
	d.do(Attach{Session: till, Access: Shared})
	d.do(Publish{Session: till, Sends: []Send{s}})
	d.do(Detach{till})
	return d.core.index.End > before
}

func (d *desk) conclude(number uint64, commit bool) {
	d.do(Conclude{Txn: txn.ID{Number: number}, Commit: commit})
}

func TestASendRepeatsOnlyWhatIsPlainCommittedOrInItsTransaction(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		d := newDesk(t)
		d.wake()
		// sent is by transaction, and 0 has what is plain or committed.
		sent, open, fresh := map[uint64]map[int64]bool{0: {}, 1: {}, 2: {}}, []uint64{0, 1, 2}, int64(0)
		for range 60 {
			i := rapid.IntRange(0, 2).Draw(t, "sender")
			switch id, action := open[i], rapid.IntRange(0, 9).Draw(t, "action"); {
			case action < 6:
				n := fresh - rapid.Int64Range(0, min(fresh, 5)).Draw(t, "back")
				require.Equal(t, !sent[0][n] && !sent[id][n], d.stores(id, n, 1), "send %d in %d", n, id)
				sent[id][n], fresh = true, max(fresh, n+1)
			case action < 8 && id != 0:
				commit := rapid.Bool().Draw(t, "commit")
				d.conclude(id, commit)
				for n := range sent[id] {
					sent[0][n] = sent[0][n] || commit
				}
				open[i] = id + 2
				sent[id+2] = map[int64]bool{}
			case action == 8:
				d.history = persistence.History{Snapshot: d.core.snapshot()}
				d.wake()
			default:
				d.wake()
			}
		}
	})
}

func TestAnAbortedBatchCanBeSentAgainInParts(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.wake()
	require.True(t, d.stores(1, 5, 3))
	require.EqualValues(t, 5, d.core.lastSequence(&producer{}))
	d.conclude(1, false)
	require.EqualValues(t, -1, d.core.lastSequence(&producer{}))
	require.True(t, d.stores(0, 8, 1))
	require.True(t, d.stores(2, 5, 1))
	require.True(t, d.stores(2, 6, 2))
	d.conclude(2, true)
	require.Empty(t, d.core.txns.unsettled)
	require.True(t, d.stores(3, math.MaxInt64, 3))
	require.False(t, d.stores(3, math.MaxInt64, 3))
}

func TestAbortedNumbersAreLimitedWithoutLossAndGoWithTheirMark(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.wake()
	for n := range int64(maxAbortedRuns + 5) {
		require.True(t, d.stores(1, 2*n, 1))
	}
	d.conclude(1, false)
	require.Len(t, d.core.txns.unsettled[""].aborted, maxAbortedRuns)
	require.True(t, d.stores(0, 10*maxAbortedRuns, 1))
	require.True(t, d.stores(2, 0, 1))

	d.core.Deduplication = false
	require.True(t, d.publish(nil))
	d.conclude(2, true)
	require.Empty(t, d.core.txns.unsettled)
	require.Empty(t, d.core.marks)
}
