package persistence

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"path"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/require"
)

func replicated(disk vfs.FS) Options {
	opts := options(disk)
	opts.Replicated = true
	return opts
}

func TestADamagedJournalIsSetAsideWholeThroughAPowerCutAtAnyPoint(t *testing.T) {
	image, _ := images(t)
	manifest := image.newest("/MANIFEST")
	image = image.with(manifest, flipped(image[manifest], 50))
	disk := vfs.NewCrashableMem()
	_, err := vfs.Clone(image.disk(t), disk, "/", "/", vfs.CloneSync)
	require.NoError(t, err)

	cfg := vfs.CrashCloneCfg{UnsyncedDataPercent: 50, RNG: rand.New(rand.NewPCG(5, 6))}
	for _, cut := range cutsOf(disk, cfg, 0, func(disk vfs.FS, _ *atomic.Int64) { require.NoError(t, mustOpen(t, replicated(disk)).Close()) }) {
		s := mustOpen(t, replicated(cut.disk))
		count, err := countNumbered(t, s)
		require.NoError(t, err)
		id, cluster := s.Membership()
		require.Equal(t, []any{0, "id", "cluster", true}, []any{count, id, cluster, s.HasAside()})
		for name, data := range image {
			if strings.HasPrefix(name, journalPath) {
				require.True(t, bytes.Equal(data, readFile(t, cut.disk, "/var/data/damaged/1/"+path.Base(name))), name)
			}
		}
		require.NoError(t, s.DeleteAside())
		require.False(t, s.HasAside())
		require.NoError(t, s.Close())
	}
}

func TestACondemnedJournalIsSetAsideByTheNextProcess(t *testing.T) {
	image, _ := images(t)
	opts := replicated(image.disk(t))
	s := mustOpen(t, opts)
	require.NoError(t, s.Condemn())
	require.NoError(t, s.Close())

	s = mustOpen(t, opts)
	require.True(t, s.HasAside())
	require.NoError(t, s.Close())
}

func TestOnlySoManyJournalsAreSetAside(t *testing.T) {
	image, _ := images(t)
	opts := replicated(image.disk(t))
	opts.Damage = &DamageError{File: "a table", Cause: "it is missing"}
	for range maxAside {
		require.NoError(t, mustOpen(t, opts).Close())
	}

	requireRefused(t, opts, fmt.Sprintf("a table is damaged.*holds %d damaged journals already; replace the disk", maxAside))
}

func TestFailingToMakeANewJournalUsesUpNoPlace(t *testing.T) {
	image, _ := images(t)
	disk := image.disk(t)
	opts := replicated(errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if path.Base(op.Path) == checksumsFile {
			return errorfs.ErrInjected
		}
		return nil
	})))
	opts.Damage = &DamageError{File: "a table", Cause: "it is missing"}
	for range maxAside + 1 {
		requireRefused(t, opts, errorfs.ErrInjected.Error())
	}

	require.NoError(t, mustOpen(t, replicated(disk)).Close())
	aside, err := disk.List("/var/data/" + asideDir)
	require.NoError(t, err)
	require.Equal(t, []string{"1"}, aside)
}

func TestAJournalThatIsInNoClusterYetIsNeverSetAside(t *testing.T) {
	disk := vfs.NewMem()
	require.NoError(t, mustOpen(t, options(disk)).Close())
	replace(t, disk, path.Join(journalPath, checksumsFile), nil)

	requireRefused(t, replicated(disk), "CHECKSUMS is damaged: it is missing; nothing was changed")
}
