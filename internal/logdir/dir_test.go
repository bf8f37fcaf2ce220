package logdir_test

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/logdir"
	"github.com/geminga-mq/geminga/internal/mesh"
	"github.com/geminga-mq/geminga/test/nodeproc"
)

// written returns what one of two real servers has left of the streams "log" and "shelf".
func written(t *testing.T) logdir.Dir {
	ring, err := mesh.NewKeyring([][]byte{[]byte("a secret of some length")})
	require.NoError(t, err)
	port, err := nodeproc.FreePorts(2)
	require.NoError(t, err)
	var (
		cfg  mesh.NATSConfig
		conn *mesh.NATS
	)
	for i := range 2 {
		cfg = mesh.NATSConfig{
			Name: fmt.Sprint("n", i), Zone: fmt.Sprint(i), Host: "127.0.0.1", Advertise: "127.0.0.1", Port: port + i,
			Peers: []string{fmt.Sprint("127.0.0.1:", port+1-i)}, Keys: func() mesh.Keyring { return ring },
			Dir: t.TempDir(), Bulky: func(stream string) bool { return stream == "shelf" }, Log: slog.New(slog.DiscardHandler),
		}
		conn, err = mesh.Connect(cfg)
		require.NoError(t, err)
		defer conn.Close()
	}
	eventually := func(step func(context.Context) error) {
		require.Eventually(t, func() bool {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			return step(ctx) == nil
		}, 2*time.Minute, 10*time.Millisecond)
	}
	for _, name := range []string{"log", "shelf"} {
		eventually(func(ctx context.Context) error {
			_, err := conn.JetStream.CreateStream(ctx, jetstream.StreamConfig{Name: name, Replicas: 2})
			return err
		})
		for range 5 {
			eventually(func(ctx context.Context) error {
				_, err := conn.JetStream.Publish(ctx, name, []byte("a record"), jetstream.WithExpectStream(name))
				return err
			})
		}
	}
	// Only a crash leaves records in a Raft log, since a stop takes a snapshot.
	crashed := cfg.Files()
	crashed.Path = t.TempDir()
	eventually(func(context.Context) error {
		if err := os.RemoveAll(crashed.Path); err != nil {
			return err
		}
		if err := os.CopyFS(crashed.Path, os.DirFS(cfg.Dir)); err != nil {
			return err
		}
		if finding := crashed.Inspect(); finding.Condition != logdir.Unproven || len(find(t, crashed, "/log/", ".blk")) == 0 {
			return fmt.Errorf("copied in the middle of a write: %+v", finding)
		}
		return nil
	})
	require.NoError(t, os.CopyFS(filepath.Join(cfg.Dir, "crashed"), os.DirFS(crashed.Path)))
	return cfg.Files()
}

// find lists the files of JetStream's that are not empty, and have each part in their path.
func find(t *testing.T, d logdir.Dir, parts ...string) (paths []string) {
	root := filepath.Join(d.Path, "jetstream")
	require.NoError(t, filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		for _, part := range parts {
			if !strings.Contains(path[len(root):], part) {
				return err
			}
		}
		if err == nil && !info.IsDir() && info.Size() > 0 {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

// after returns the directory's condition while a file is changed.
func after(t *testing.T, d logdir.Dir, path string, change func([]byte) []byte) logdir.Condition {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, change(bytes.Clone(data)), 0o600))
	defer func() { require.NoError(t, os.WriteFile(path, data, 0o600)) }()
	return d.Inspect().Condition
}

func flip(at int) func([]byte) []byte {
	return func(data []byte) []byte {
		data[(at+len(data))%len(data)] ^= 1
		return data
	}
}

func cutShort(data []byte) []byte { return data[:len(data)-1] }

func TestFilesOfARealServer(t *testing.T) {
	stopped := written(t)
	crashed := logdir.Dir{Path: filepath.Join(stopped.Path, "crashed"), Bulky: stopped.Bulky}
	each := func(t *testing.T, paths []string, check func(path string)) {
		require.NotEmpty(t, paths)
		for _, path := range paths {
			check(path)
		}
	}

	t.Run("a clean stop seals all but what is bulky", func(t *testing.T) {
		require.Equal(t, logdir.Finding{}, stopped.Inspect())
		each(t, find(t, stopped), func(path string) {
			want := logdir.Damaged
			if strings.Contains(path, "/shelf/") {
				want = logdir.Whole
			}
			require.Equal(t, want, after(t, stopped, path, flip(-1)), path)
			require.Equal(t, want, after(t, stopped, path, cutShort), path)
		})
	})
	t.Run("a Raft log is damaged if a good record follows a bad one", func(t *testing.T) {
		each(t, find(t, crashed, "/S-R2F-", ".blk"), func(path string) {
			require.Equal(t, logdir.Damaged, after(t, crashed, path, flip(25)), path)
			require.Equal(t, logdir.Torn, after(t, crashed, path, flip(-1)), path)
			require.Equal(t, logdir.Torn, after(t, crashed, path, cutShort), path)
		})
	})
	t.Run("a stream's own block is at worst torn, wherever a bit flips", func(t *testing.T) {
		each(t, find(t, crashed, "/log/", ".blk"), func(path string) {
			for _, at := range []int{0, 3, 4, 20, 21, 22, 40, -9, -1} {
				require.Equal(t, logdir.Torn, after(t, crashed, path, flip(at)), at)
			}
		})
	})
	t.Run("a snapshot has a checksum", func(t *testing.T) {
		require.NoError(t, stopped.Unseal())
		require.Equal(t, logdir.Unproven, stopped.Inspect().Condition)
		each(t, find(t, stopped, "/snap."), func(path string) {
			require.Equal(t, logdir.Damaged, after(t, stopped, path, flip(0)), path)
			require.Equal(t, logdir.Damaged, after(t, stopped, path, func([]byte) []byte { return nil }), path)
		})
	})
	t.Run("a seal does not vouch for what was damaged before it", func(t *testing.T) {
		path := find(t, stopped, "/snap.")[0]
		require.NoError(t, os.WriteFile(path, []byte("not what JetStream wrote"), 0o600))
		require.NoError(t, stopped.Seal())
		require.Equal(t, logdir.Damaged, stopped.Inspect().Condition)
	})
	t.Run("a group that was being deleted is passed over", func(t *testing.T) {
		group := filepath.Dir(find(t, crashed, "/S-R2F-", "meta.inf")[0])
		require.NoError(t, os.Rename(group, filepath.Join(filepath.Dir(group), "."+filepath.Base(group))))
		require.Equal(t, logdir.Unproven, crashed.Inspect().Condition)
	})
	t.Run("only what is bulky outlasts a discard", func(t *testing.T) {
		shelf := find(t, crashed, "/shelf/")
		require.NoError(t, crashed.Discard())
		require.Equal(t, shelf, find(t, crashed, "/streams/"))
		require.Empty(t, find(t, crashed, "/_js_/"))
		require.NoDirExists(t, filepath.Join(crashed.Path, "discarded"))
	})
}

func TestANewDirectoryIsWhole(t *testing.T) {
	require.Equal(t, logdir.Finding{}, logdir.Dir{Path: filepath.Join(t.TempDir(), "logs")}.Inspect())
}

func TestTheOnlyReplicaOfAStreamOutlastsADiscard(t *testing.T) {
	d := logdir.Dir{Path: t.TempDir()}
	for _, replicas := range []string{"1", "3"} {
		stream := filepath.Join(d.Path, "jetstream", logdir.Account, "streams", "r"+replicas)
		require.NoError(t, os.MkdirAll(stream, 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(stream, "meta.inf"), []byte(`{"num_replicas":`+replicas+`}`), 0o600))
	}
	require.NoError(t, d.Discard())
	require.Equal(t, find(t, d, "/r1/"), find(t, d))
	require.Len(t, find(t, d), 1)
}
