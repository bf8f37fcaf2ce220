package stored

import (
	"path/filepath"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/cli/backupcmd"
	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/test/rig"
)

// ledgerEntries makes a few messages fill several ledgers.
const ledgerEntries = 10

func TestANodesDirectoryOpensWhole(t *testing.T) { eachFormat(t, nodeFixture, checkNode) }

func TestABackupRestoresWhole(t *testing.T) { eachFormat(t, nodeFixture, checkBackup) }

func checkNode(t *testing.T, fixture string) {
	dir := unpack(t, fixture)
	checkAll(t, startNode(t, dataDir(dir, "n1"), filepath.Join(dir, archiveDir)), dir)
}

func checkBackup(t *testing.T, fixture string) {
	dir, data, archive := unpack(t, fixture), t.TempDir(), t.TempDir()
	t.Setenv("GEMINGA_CLUSTER_NAME", clusterName)
	t.Setenv("GEMINGA_ARCHIVE_KIND", config.ArchiveDir)
	t.Setenv("GEMINGA_ARCHIVE_DIR", archive)
	restore := backupcmd.NewRestore()
	restore.SetArgs([]string{filepath.Join(dir, backupFile), "--data-dir", data})
	restore.SetOut(t.Output())
	restore.SetErr(t.Output())
	require.NoError(t, restore.ExecuteContext(t.Context()))
	checkAll(t, startNode(t, data, archive), dir)
}

func startNode(t *testing.T, data, archive string) rig.Clients {
	n := rig.New(t)
	n.FS, n.Config.Node.DataDir, n.Config.Cluster.Name = vfs.Default, data, clusterName
	n.Config.Archive.Kind, n.Config.Archive.Dir, n.Config.Archive.After = config.ArchiveDir, archive, forever
	n.Config.Broker.Ledger.MaxEntries = ledgerEntries
	n.Start()
	return n.Clients
}
