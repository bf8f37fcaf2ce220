package persistence

import (
	"io"
	"log/slog"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/require"
)

// A crampedFS writes as many bytes as it has room for.
type crampedFS struct {
	vfs.FS
	room atomic.Int64
}

type crampedFile struct {
	vfs.File
	fs *crampedFS
}

func (c *crampedFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if c.room.Load() == 0 {
		return nil, &os.PathError{Op: "open", Path: name, Err: syscall.ENOSPC}
	}
	file, err := c.FS.Create(name, category)
	return crampedFile{file, c}, err
}

func (f crampedFile) Write(data []byte) (int, error) {
	n, err := f.File.Write(data[:min(len(data), int(f.fs.room.Load()))])
	if f.fs.room.Add(-int64(n)); err == nil && n < len(data) {
		err = syscall.EDQUOT
	}
	return n, err
}

func TestAWriteWaitsForRoomAndGoesOnWhereItStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var logs strings.Builder
		disk, done := &crampedFS{FS: vfs.NewMem()}, make(chan error, 1)
		go func() {
			file, err := Patient(disk, slog.New(slog.NewTextHandler(&logs, nil))).Create("file", vfs.WriteCategoryUnspecified)
			if err == nil {
				_, err = file.Write([]byte("0123456789"))
			}
			done <- err
		}()
		for range 3 {
			time.Sleep(time.Hour)
			synctest.Wait()
			require.Empty(t, done)
			disk.room.Store(4)
		}
		require.NoError(t, <-done)

		file, err := disk.Open("file")
		require.NoError(t, err)
		content, err := io.ReadAll(file)
		require.NoError(t, err)
		require.Equal(t, "0123456789", string(content))
		require.Equal(t, 2, strings.Count(logs.String(), "the disk is full"), "once to create, and once to write")
		require.Equal(t, 2, strings.Count(logs.String(), "takes writes again"))
	})
}

func TestASyncAndOtherFailuresAreNotTriedAgain(t *testing.T) {
	failures := map[errorfs.OpKind]error{errorfs.OpFileSync: syscall.ENOSPC, errorfs.OpFileSyncData: syscall.ENOSPC, errorfs.OpFileWrite: syscall.EIO}
	disk := errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		defer delete(failures, op.Kind)
		return failures[op.Kind]
	}))
	file, err := Patient(disk, slog.New(slog.DiscardHandler)).Create("file", vfs.WriteCategoryUnspecified)
	require.NoError(t, err)

	_, err = file.Write([]byte("x"))
	require.ErrorIs(t, err, syscall.EIO)
	require.ErrorIs(t, file.Sync(), syscall.ENOSPC)
	require.ErrorIs(t, file.SyncData(), syscall.ENOSPC)
}
