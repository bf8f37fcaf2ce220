package backup

import (
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/persistence"
	"github.com/geminga-mq/geminga/test/powercut"
)

func requireWhole(t *testing.T, fs vfs.FS) {
	t.Helper()
	store, err := persistence.Open(directory(fs))
	require.NoError(t, err)
	defer store.Close()
	bundles, err := store.Bundles()
	require.NoError(t, err)
	require.Len(t, bundles, 2, "the catalog's and the namespace's")
	c := catalog.New(nil, store, nil)
	require.NoError(t, c.Refresh())
	require.Len(t, c.View().Lives(), 1)
}

func TestAPowerCutLeavesAWholeRestoreOrOneThatNoNodeTakes(t *testing.T) {
	data, disk := written(t, sample(t)), powercut.New()
	var (
		mu     sync.Mutex
		cuts   []*vfs.MemFS
		random = rand.New(rand.NewPCG(1, 2))
	)
	_, err := restore(t, data, errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		mu.Lock()
		defer mu.Unlock()
		if op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
			cuts = append(cuts, disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * (len(cuts) % 3), RNG: random}))
		}
		return nil
	})))
	require.NoError(t, err)
	requireWhole(t, disk.CrashClone(vfs.CrashCloneCfg{}))

	refused := 0
	for _, fs := range cuts {
		if _, err := fs.Stat("/data/geminga.json"); err != nil {
			// Before its first step, the directory is as empty as it was.
			if files, _ := fs.List("/data"); len(files) > 1 || len(files) == 1 && files[0] != "LOCK" {
				_, err := persistence.Open(directory(fs))
				require.ErrorContains(t, err, "a restore into it has not finished")
				refused++
			}
			_, err := restore(t, data, fs)
			require.NoError(t, err)
		}
		requireWhole(t, fs)
	}
	require.Greater(t, refused, 10)
}

func TestADamagedBackupLeavesNoNodesDirectory(t *testing.T) {
	data, fs := written(t, sample(t)), vfs.NewMem()
	_, err := restore(t, data[:len(data)-1], fs)
	require.ErrorIs(t, err, ErrUnfinished)
	_, err = persistence.Open(directory(fs))
	require.ErrorContains(t, err, "a restore into it has not finished")

	_, err = restore(t, data, fs)
	require.NoError(t, err)
	requireWhole(t, fs)
}

func TestARestoreOverwritesNothing(t *testing.T) {
	data := written(t, sample(t))
	for _, held := range [][]string{{"journal"}, {"restored"}, {"notes"}, {"unfinished-restore", "notes"}, {"unfinished-restore", "journal", "geminga.json"}} {
		fs := vfs.NewMem()
		for _, name := range held {
			require.NoError(t, fs.MkdirAll("/data/"+name+"/precious", 0o700))
		}
		before := fs.String()
		_, err := restore(t, data, fs)
		require.ErrorContains(t, err, "overwrites nothing")
		require.Equal(t, before, fs.String())
	}
}

func TestARestoredDirectoryKeepsTheNameOfItsFirstNode(t *testing.T) {
	fs := vfs.NewMem()
	_, err := restore(t, written(t, sample(t)), fs)
	require.NoError(t, err)
	opts := directory(fs)
	opts.Node = "a"
	store, err := persistence.Open(opts)
	require.NoError(t, err)
	require.NoError(t, store.Close())

	opts.Node = "b"
	_, err = persistence.Open(opts)
	require.ErrorContains(t, err, `belongs to node "a"`)
}
