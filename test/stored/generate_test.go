//go:build process

package stored

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/persistence"
	"github.com/geminga-mq/geminga/test/nodeproc"
)

var generate = flag.Bool("generate", false, "write the fixtures of this build's format; `make fixtures` sets it")

// TestGenerate keeps a format's fixtures only once this build has found all in them.
func TestGenerate(t *testing.T) {
	if !*generate {
		t.Skip("`make fixtures` runs this")
	}
	format := filepath.Join("testdata", fmt.Sprint("format", persistence.Format))
	require.NoDirExists(t, format, "a format's fixtures are written once; what they lack needs a new format")
	host, err := os.Hostname()
	require.NoError(t, err)
	require.Equal(t, "fixture", host, "a node stores its host's name and its directory's path; use `make fixtures`, which hides this machine's")

	out := t.TempDir()
	node, cluster := filepath.Join(out, nodeFixture), filepath.Join(out, clusterFixture)
	step(t, "write a node", func(t *testing.T) { pack(t, writeNode(t), node) })
	step(t, "write a cluster", func(t *testing.T) { pack(t, writeCluster(t), cluster) })
	t.Run("check the node", func(t *testing.T) { checkNode(t, node) })
	t.Run("check the backup", func(t *testing.T) { checkBackup(t, node) })
	t.Run("check the cluster", func(t *testing.T) { checkCluster(t, cluster) })
	t.Run("take a census", func(t *testing.T) { requireEveryKind(t, node, cluster) })
	if !t.Failed() {
		require.NoError(t, os.CopyFS(format, os.DirFS(out)))
	}
}

func step(t *testing.T, name string, do func(*testing.T)) {
	if !t.Run(name, do) {
		t.FailNow()
	}
}

func writeNode(t *testing.T) (dir string) {
	dir = t.TempDir()
	own := settings("dir")
	own["node.name"], own["archive.dir"] = "n1", filepath.Join(dir, archiveDir)
	n := nodeproc.StartForTest(t, own)

	s := tellEarly(t, n, dir)
	require.NoError(t, n.Stop())
	postdate(t, n.DataDir())
	require.NoError(t, n.Restart(t.Context()))
	tellLate(t, s)
	require.NoError(t, os.WriteFile(filepath.Join(dir, backupFile), s.Do(http.MethodPost, "/api/v1/backup", nil), 0o600))
	require.NoError(t, n.Kill())
	require.NoError(t, os.CopyFS(dataDir(dir, n.Name()), os.DirFS(n.DataDir())))
	return dir
}

func writeCluster(t *testing.T) (dir string) {
	dir, c := t.TempDir(), nodeproc.ClusterForTest(t, 3, settings("cluster"))
	require.NoError(t, c.Start(t.Context()))

	s := tellEarly(t, c.Nodes[0], dir)
	require.NoError(t, c.Stop())
	for _, n := range c.Nodes {
		postdate(t, n.DataDir())
	}
	require.NoError(t, c.Start(t.Context()))
	s.await(laggard+" is safe to stop", func() bool {
		status, _ := s.Call(http.MethodGet, "/api/v1/cluster/nodes/"+laggard+"/safe-to-stop", nil)
		return status == http.StatusNoContent
	})
	require.NoError(t, c.Node(laggard).Kill())
	s.await("the others serve every bundle", func() bool {
		view, err := c.Nodes[0].Status(t.Context())
		for _, b := range view.Bundles {
			if b.Owner == "" || b.Owner == laggard {
				return false
			}
		}
		status, _ := s.Call(http.MethodGet, "/admin/v2/tenants", nil)
		return err == nil && status == http.StatusOK
	})
	tellLate(t, s)
	require.NoError(t, c.Stop())
	for _, n := range c.Nodes {
		require.NoError(t, os.CopyFS(dataDir(dir, n.Name()), os.DirFS(n.DataDir())))
	}
	return dir
}

func tellEarly(t *testing.T, n *nodeproc.Node, dir string) site {
	s := site{clientsOf(t, n), dir, &notes{Answers: map[string]json.RawMessage{}, IDs: map[string]map[string]string{}}}
	for _, story := range stories {
		s.notes.Stories = append(s.notes.Stories, story.name)
		if story.early != nil {
			step(t, "early "+story.name, func(t *testing.T) { story.early(s.in(t)) })
		}
	}
	return s
}

func tellLate(t *testing.T, s site) {
	for _, story := range stories {
		if story.late != nil {
			step(t, "late "+story.name, func(t *testing.T) { story.late(s.in(t)) })
		}
	}
	data, err := json.MarshalIndent(s.notes, "", "\t")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(s.dir, notesFile), data, 0o600))
}

// postdate is the one change that no client makes. Marks of deduplication go after
// 6 hours and open transactions after at most a day, so it moves their times far
// into the future, where a node with a wrong clock would have put them.
func postdate(t *testing.T, dir string) {
	// The node's own engine moves its log into tables, so that this one writes none.
	reopen(t, dir)
	db := openJournal(t, dir, false)
	batch, future := db.NewBatch(), time.Now().Add(forever).UnixMilli()
	for _, r := range readStreams(t, db) {
		changed := false
		walk(r.message.ProtoReflect(), func(m proto.Message) {
			switch m := m.(type) {
			case *records.ProducerMark:
				m.Used, changed = future, true
			case *records.TxnOpened:
				m.Deadline, changed = future, true
			case *records.TxnEnlisted:
				m.Deadline, changed = future, true
			case *records.OpenTxn:
				m.Deadline, changed = future, true
			}
		})
		if changed {
			value, err := proto.MarshalOptions{}.MarshalAppend(r.head, r.message)
			require.NoError(t, err)
			require.NoError(t, batch.Set(r.key, value, nil))
		}
	}
	require.False(t, batch.Empty())
	require.NoError(t, batch.Commit(pebble.Sync))
	require.NoError(t, db.Close())
	// And it takes the checksums anew.
	require.NoError(t, os.WriteFile(filepath.Join(dir, "accept-damage"), nil, 0o600))
	reopen(t, dir)
}

func reopen(t *testing.T, dir string) {
	store, err := persistence.Open(persistence.Options{FS: vfs.Default, Dir: dir, EngineMemory: 16 << 20, Log: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	require.NoError(t, store.Close())
}

func pack(t *testing.T, dir, fixture string) {
	var packed bytes.Buffer
	// The window spans the nodes of a cluster, which hold much the same.
	compressor, err := zstd.NewWriter(&packed, zstd.WithEncoderLevel(zstd.SpeedBestCompression), zstd.WithWindowSize(32<<20))
	require.NoError(t, err)
	files := tar.NewWriter(compressor)
	require.NoError(t, files.AddFS(os.DirFS(dir)))
	require.NoError(t, files.Close())
	require.NoError(t, compressor.Close())
	require.NoError(t, os.WriteFile(fixture, packed.Bytes(), 0o600))
}
