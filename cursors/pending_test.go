package cursors

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/txn"
)

func TestPendingAcksAreReplayedFromEventsRepeatsAndSnapshots(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		e, follower := Edit(NewProgress(0)), NewProgress(0)
		var unconfirmed [][]byte
		for range 20 {
			for range rapid.IntRange(1, 4).Draw(t, "edits") {
				ack := PendingAck{
					Txn: txn.ID{Number: rapid.Uint64Range(1, 3).Draw(t, "txn")}, Position: entry.Position(rapid.IntRange(0, 5).Draw(t, "position")),
					Left: rapid.SliceOfN(rapid.Uint64Range(0, 7), 0, 1).Draw(t, "left"), Cumulative: rapid.IntRange(0, 5).Draw(t, "cumulative") == 0,
				}
				switch edit := rapid.IntRange(0, 9).Draw(t, "edit"); {
				case edit == 0:
					e.Restart(ack.Position)
				case edit == 1:
					e.Ack(ack.Position, ack.Left)
				case edit < 4:
					e.Release(ack.Txn)
				case !e.Conflicts(ack):
					e.Hold(ack)
				}
			}
			change, _ := e.Take()
			// A new cursor is sent again what its predecessor had not confirmed.
			unconfirmed = append(unconfirmed[rapid.IntRange(0, len(unconfirmed)).Draw(t, "confirmed"):], change.encode())
			for _, data := range unconfirmed {
				require.NoError(t, follower.replay(data))
			}
			restored := NewProgress(0)
			require.NoError(t, restored.replay(e.snapshot().encode()))
			for _, other := range []*Progress{follower, restored, e.Clone()} {
				require.Equal(t, pendingOf(e.Progress), pendingOf(other))
			}
		}
	})
}

// pendingOf gives what each transaction leaves of each entry, plus one; 0 if it has no ack.
func pendingOf(p *Progress) (left [4][2][6]uint64) {
	for number := range left {
		for _, ack := range p.pending.of(txn.ID{Number: uint64(number)}) {
			kind := 0
			if ack.Cumulative {
				kind = 1
			}
			left[number][kind][ack.Position] = word(ack.Left, 0) + 1
		}
	}
	return left
}

func TestAcksOfABatchConflictByMessage(t *testing.T) {
	t.Parallel()
	// A batch has four messages. Each set is what an ack leaves, and 0 is no set.
	const none = 0b1111
	for name, c := range map[string]struct {
		acked, other, own, ack uint64
		conflict               bool
	}{
		"the first ack":                            {none, none, none, 0b1110, false},
		"another message than is pending":          {none, 0b1110, none, 0b1101, false},
		"the last message, while the first is":     {none, 0b1110, none, 0b0111, false},
		"a message that is pending":                {none, 0b1110, none, 0b1110, true},
		"the last message, which is pending":       {none, 0b0111, none, 0b0111, true},
		"one that is pending and one that is not":  {none, 0b1100, none, 0b1001, true},
		"all, while one is pending":                {none, 0b1110, none, 0, true},
		"one, while all are pending":               {none, 0, none, 0b1110, true},
		"a message that is acked":                  {0b1110, none, none, 0b1110, true},
		"an earlier message than is acked":         {0b1101, none, none, 0b1110, false},
		"its own message again":                    {none, none, 0b1110, 0b1110, true},
		"its own message and the next":             {none, none, 0b1110, 0b1100, false},
		"the rest, after its own":                  {none, none, 0b1110, 0, false},
		"an acked message and the next":            {0b1110, none, none, 0b1100, false},
		"an acked message and the next two":        {0b1110, none, none, 0b1000, true},
		"an acked message and an earlier one":      {0b1101, none, none, 0b1100, true},
		"the rest, after some are acked":           {0b1100, none, none, 0, false},
		"an acked one that a pending ack repeated": {0b1110, 0b1100, none, 0b1010, false},
	} {
		e := Edit(NewProgress(0))
		if c.acked != none {
			e.Ack(0, entry.AckSet{c.acked})
		}
		for number, left := range []uint64{c.other, c.own} {
			if left != none {
				e.Hold(PendingAck{Txn: txn.ID{Number: uint64(number + 1)}, Left: entry.AckSet{left}})
			}
		}
		require.Equal(t, c.conflict, e.Conflicts(PendingAck{Txn: txn.ID{Number: 2}, Left: entry.AckSet{c.ack}}), name)
	}
}

func TestACumulativeAckConflictsUnlessItAddsToItsBatch(t *testing.T) {
	e := Edit(NewProgress(0))
	e.Ack(0, entry.AckSet{0b1100})
	for left, conflict := range map[uint64]bool{0b1110: true, 0b1100: true, 0b1000: false, 0: false} {
		ack := PendingAck{Txn: txn.ID{Number: 1}, Left: entry.AckSet{left}, Cumulative: true}
		require.Equal(t, conflict, e.Conflicts(ack), "leaving %04b", left)
	}
	require.False(t, e.Conflicts(PendingAck{Txn: txn.ID{Number: 1}, Cumulative: true}))
}
