//go:build process

package archive

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/persistence"
	"github.com/geminga-mq/geminga/test/nodeproc"
)

// gapless reports whether the objects in a site's folder hold each of count entries once.
func gapless(t *testing.T, folder string, count int) bool {
	next, exact := 0, true
	err := fs.WalkDir(os.DirFS(folder), ".", func(name string, file fs.DirEntry, err error) error {
		if err == nil && !file.IsDir() && filepath.Dir(name) != "claims" {
			segment, ok := persistence.ParseSegmentName(name)
			exact, next = exact && ok && int(segment.First) == next, int(segment.Last)+1
		}
		return err
	})
	require.NoError(t, err)
	return exact && next == count
}

func TestKillsWhileArchivingLoseNothingAndLeaveNoOrphan(t *testing.T) {
	t.Parallel()
	const rounds, perRound = 5, 4 * perLedger
	dir := t.TempDir()
	n := nodeproc.StartForTest(t, eagerly(nodeproc.Settings{"archive.kind": "dir", "archive.dir": dir, "archive.segment_size": "16KiB"}))
	s := via(t, n)
	s.create(orders)
	for round := range rounds {
		s.send(orders, round*perRound, (round+1)*perRound)
		t.Logf("killed at %+v", s.sizes(orders))
		require.NoError(t, n.Kill())
		require.NoError(t, n.Restart(t.Context()))
	}
	s.untilArchived()
	require.NoError(t, n.Kill())
	require.NoError(t, n.Restart(t.Context()))
	s.requireWhole(orders, rounds*perRound)
	await(t, "the orphans have gone", func() bool { return gapless(t, filepath.Join(dir, s.status().Folder), rounds*perRound) })
}
