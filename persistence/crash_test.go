package persistence

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/test/powercut"
)

// A powerCut is the disk as it was just before one of its operations.
type powerCut struct {
	disk      *vfs.MemFS
	confirmed int64 // writes whose continuations had run
}

// A flakyPower records a power cut before each operation that changes its disk.
type flakyPower struct {
	confirmed atomic.Int64
	mu        sync.Mutex
	cuts      []powerCut
}

func (p *flakyPower) wire(disk *powercut.Disk, cfg vfs.CrashCloneCfg) vfs.FS {
	return errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
			p.cut(disk, cfg)
		}
		return nil
	}))
}

func (p *flakyPower) cut(disk *powercut.Disk, cfg vfs.CrashCloneCfg) {
	p.mu.Lock()
	defer p.mu.Unlock()
	confirmed := p.confirmed.Load() // first, or it could count a write that the clone lacks
	p.cuts = append(p.cuts, powerCut{disk.CrashClone(cfg), confirmed})
}

// eager is an Inbox that runs continuations as early as they can possibly run.
type eager struct{}

func (eager) Post(fn func()) { fn() }

// Two entries span disk blocks, and so can tear. Larger ones would be slow:
// Pebble searches a torn record for a flipped bit.
const crashEntrySize = 2100

// writeLedgers makes count writes. Write i holds entries 2i and 2i+1, and a new
// ledger id as its event. A snapshot is the ids so far.
func writeLedgers(n *node, count int, confirmed *atomic.Int64) {
	w := n.Open(stream)
	_, err := w.Replay(n.t.Context(), eager{})
	require.NoError(n.t, err)
	var state []byte
	for i := range entry.Position(count) {
		id := binary.BigEndian.AppendUint64(nil, uint64(n.NextLedger()))
		state = append(state, id...)
		w.Commit(Write{Event: id, Entries: span(2*i, 2*i+2, crashEntrySize)}, func() { confirmed.Add(1) })
		w.tail += minTail / 3
		w.Compact(func() []byte { return state })
		if i%3 != 0 {
			n.settle()
		}
		if int(i) == count/2 {
			require.NoError(n.t, n.store.db.Flush())
		}
	}
	n.settle()
}

func checkRecovery(t *testing.T, cut powerCut) {
	n := startNode(t, cut.disk)
	defer n.stop()
	_, history := n.replay(stream)
	state := history.Snapshot
	for _, e := range history.Events {
		state = append(state, e...)
	}
	writes := len(state) / 8

	require.GreaterOrEqual(t, int64(writes), cut.confirmed, "a confirmed write was lost")
	requireEntries(t, span(0, entry.Position(2*writes), crashEntrySize), n.read(0, math.MaxInt64))
	next := uint64(n.NextLedger())
	for i := range writes {
		require.Greater(t, next, binary.BigEndian.Uint64(state[8*i:]), "a ledger id came twice")
	}
}

// The cuts span the first start, the writes, a flush and a restart.
func TestPowerCutAtAnyPointKeepsConfirmedWritesWhole(t *testing.T) {
	const writes = 8
	for _, unsynced := range []int{0, 50, 100} {
		t.Run(fmt.Sprintf("%d%% of unsynced data survives", unsynced), func(t *testing.T) {
			var power flakyPower
			disk := powercut.New()
			cfg := vfs.CrashCloneCfg{UnsyncedDataPercent: unsynced, RNG: rand.New(rand.NewPCG(1, 2))}
			n := startNode(t, power.wire(disk, cfg))
			writeLedgers(n, writes, &power.confirmed)
			n.restart().stop()

			require.EqualValues(t, writes, power.cuts[len(power.cuts)-1].confirmed)
			for _, cut := range power.cuts {
				checkRecovery(t, cut)
			}
		})
	}
}
