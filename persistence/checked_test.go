package persistence

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/test/powercut"
)

// cutsOf returns the disk as it was before each operation of run, and after the last.
func cutsOf(disk *vfs.MemFS, cfg vfs.CrashCloneCfg, confirmed int64, run func(vfs.FS, *atomic.Int64)) []powerCut {
	var power flakyPower
	power.confirmed.Store(confirmed)
	steady := powercut.On(disk)
	run(power.wire(steady, cfg), &power.confirmed)
	power.cut(steady, cfg)
	return power.cuts
}

func requireSound(t *testing.T, disk vfs.FS, confirmed int64) {
	s := mustOpen(t, options(disk))
	count, err := countNumbered(t, s)
	require.NoError(t, err)
	require.GreaterOrEqual(t, int64(count), confirmed)
	require.Nil(t, s.Scrub(t.Context()))
	require.NoError(t, s.Close())
}

// The cuts span logs that are reused and removed, new manifests and a compaction.
// Some of the recoveries are cut at each of their steps too.
func TestPowerCutAtAnyPointRaisesNoAlarm(t *testing.T) {
	for _, unsynced := range []int{0, 50, 100} {
		t.Run(fmt.Sprintf("%d%% of unsynced data survives", unsynced), func(t *testing.T) {
			cfg := vfs.CrashCloneCfg{UnsyncedDataPercent: unsynced, RNG: rand.New(rand.NewPCG(3, 4))}
			disk := vfs.NewCrashableMem()
			require.NoError(t, mustOpen(t, options(disk)).Close())
			cuts := cutsOf(disk, cfg, 0, func(disk vfs.FS, confirmed *atomic.Int64) {
				for _, flushes := range []int{3, 1} {
					s := mustOpen(t, options(disk))
					for range flushes {
						next := int(confirmed.Load())
						writeNumbered(t, s, next, next+2)
						confirmed.Add(2)
						require.NoError(t, s.logs.save())
						require.NoError(t, s.db.Flush())
					}
					require.NoError(t, s.db.Compact(t.Context(), []byte("a"), []byte("z"), false))
					writeNumbered(t, s, int(confirmed.Load()), int(confirmed.Load())+1)
					confirmed.Add(1)
					require.NoError(t, s.Close())
				}
			})
			for i, cut := range cuts {
				if i%150 != 75 {
					requireSound(t, cut.disk, cut.confirmed)
					continue
				}
				for _, again := range cutsOf(cut.disk, cfg, cut.confirmed, func(disk vfs.FS, _ *atomic.Int64) { requireSound(t, disk, cut.confirmed) }) {
					requireSound(t, again.disk, again.confirmed)
				}
			}
		})
	}
}

func TestACommitLeavesTheChecksumsFileAlone(t *testing.T) {
	var touched atomic.Int64
	s := mustOpen(t, options(errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if strings.HasSuffix(op.Path, checksumsFile) {
			touched.Add(1)
		}
		return nil
	}))))
	defer s.Close()
	before := touched.Load()

	writeNumbered(t, s, 0, 50)
	require.Equal(t, before, touched.Load())
	require.NoError(t, s.logs.save())
	saved := touched.Load()
	require.Greater(t, saved, before)
	require.NoError(t, s.logs.save())
	require.Equal(t, saved, touched.Load(), "an idle store has written")
}

func TestRemovingALogNeedsNoRoom(t *testing.T) {
	var full atomic.Bool
	disk := vfs.NewMem()
	s := mustOpen(t, options(errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		grows := op.Kind == errorfs.OpCreate || op.Kind == errorfs.OpFileWrite || op.Kind == errorfs.OpFileWriteAt && op.Offset >= 2*slotSize
		if grows && full.Load() {
			return syscall.ENOSPC
		}
		return nil
	}))))
	defer s.Close()
	log, err := s.logs.Create(journalPath+"/999999.log", walCategory)
	require.NoError(t, err)
	require.NoError(t, log.Close())

	full.Store(true)
	require.NoError(t, s.logs.Remove(journalPath+"/999999.log"))
	full.Store(false)
	sums, _, err := readChecksums(disk, journalPath+"/"+checksumsFile)
	require.NoError(t, err)
	require.NotContains(t, sums, "999999.log")
}

func TestAFullSlotKeepsTheManifestAndTheNewestLogs(t *testing.T) {
	sums := map[string]checksum{"MANIFEST-000001": {7, 8}}
	for i := range 500 {
		sums[fmt.Sprintf("%06d.log", i)] = checksum{1 << 27, uint32(i)}
	}
	kept, ok := decodeSlot(encodeSlot(sums))
	require.True(t, ok)
	require.Subset(t, sums, kept)
	require.Contains(t, kept, "MANIFEST-000001")
	require.Contains(t, kept, "000400.log")
}
