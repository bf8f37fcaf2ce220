package persistence

import (
	"context"
	"path"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"
)

// watch runs work until the test ends, and then closes the store.
func watch(t *testing.T, s *Store, work func(context.Context)) {
	ctx, stop := context.WithCancel(t.Context())
	var watching sync.WaitGroup
	watching.Go(func() { work(ctx) })
	t.Cleanup(func() {
		stop()
		watching.Wait()
		require.NoError(t, s.Close())
	})
}

func TestScrubKeepsToItsRateAndItsPeriod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := vfs.NewMem()
		s := mustOpen(t, options(disk))
		for i := range 48 {
			require.NoError(t, s.db.Set([]byte{byte(i)}, filled(64<<10, 1), pebble.NoSync))
		}
		require.NoError(t, s.db.Flush())
		synctest.Wait()
		watch(t, s, s.keepScrubbing)

		time.Sleep(scrubPause * 3 / 2)
		require.InDelta(t, 2*scrubBurst, s.scrubbed.Load(), 128<<10)
		time.Sleep(time.Second)
		whole := s.scrubbed.Load()
		require.GreaterOrEqual(t, whole, int64(3<<20))

		image := filesOf(t, disk, journalPath)
		file := image.newest(blobSuffix)
		replace(t, disk, file, flipped(image[file], 100))
		time.Sleep(scrubInterval - time.Minute)
		require.Equal(t, whole, s.scrubbed.Load())
		require.Nil(t, s.Damage())
		time.Sleep(2 * time.Minute)
		require.Equal(t, file, s.Damage().File)
	})
}

func TestScrubChecksTheManifest(t *testing.T) {
	disk := vfs.NewMem()
	s := mustOpen(t, options(disk))
	defer s.Close()
	image := filesOf(t, disk, journalPath)
	file := image.newest("/MANIFEST")
	replace(t, disk, file, flipped(image[file], 10))

	require.Equal(t, file, s.Scrub(t.Context()).File)
}

func TestScrubPassesOverATableThatWasGivenUp(t *testing.T) {
	s := mustOpen(t, options(vfs.NewMem()))
	defer s.Close()
	for _, name := range []string{"999998.sst", "999999.blob"} {
		file, err := s.logs.Create(path.Join(journalPath, name), vfs.WriteCategoryUnspecified)
		require.NoError(t, err)
		_, err = file.Write(filled(5000, 1))
		require.NoError(t, err)
		require.NoError(t, file.Close())
	}

	require.Nil(t, s.Scrub(t.Context()))
}

func TestWatchCoversACommitWithinASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := vfs.NewCrashableMem()
		s := mustOpen(t, options(disk))
		watch(t, s, s.Watch)
		writeNumbered(t, s, 0, 1)
		time.Sleep(saveInterval)
		synctest.Wait()

		image := filesOf(t, disk.CrashClone(vfs.CrashCloneCfg{}), "/var/data")
		log := image.newest(".log")
		requireRefused(t, options(image.with(log, flipped(image[log], 30)).disk(t)), log+" is damaged")
	})
}

// Pebble rewrites a blob file of which little is in use, and would panic at a damaged block.
func TestRewritingADamagedBlobFileRaisesTheAlarm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := vfs.NewMem()
		s := mustOpen(t, options(disk))
		writeNumbered(t, s, 0, 200)
		require.NoError(t, s.db.Flush())
		require.NoError(t, s.db.DeleteRange([]byte("key 0010"), []byte("z"), pebble.Sync))
		require.NoError(t, s.db.Compact(t.Context(), []byte("a"), []byte("z"), false))
		require.NoError(t, s.Close())
		image := filesOf(t, disk, journalPath)
		file := image.newest(blobSuffix)
		replace(t, disk, file, flipped(image[file], 100))
		time.Sleep(2 * blobRewriteAge)

		s = mustOpen(t, options(disk))
		defer s.Close()
		time.Sleep(time.Second)
		require.NotNil(t, s.Damage())
		require.Equal(t, file, s.Damage().File)
	})
}
