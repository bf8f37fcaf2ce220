package persistence

import (
	"bytes"
	"io"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func readFile(t require.TestingT, fs vfs.FS, name string) []byte {
	file, err := fs.Open(name)
	require.NoError(t, err)
	defer file.Close()
	data, err := io.ReadAll(file)
	require.NoError(t, err)
	return data
}

func TestPavingLeavesWhatIsWrittenAlone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		disk := vfs.NewMem()
		file, err := pavedLogs{disk}.Create("log", walCategory)
		require.NoError(t, err)
		defer file.Close()
		var written []byte
		sizes := rapid.SliceOfN(rapid.SampledFrom([]int{1, smallCommit, smallCommit + 1, paving - 1}), 1, 4).Draw(t, "commits")
		for i, size := range sizes {
			data := bytes.Repeat([]byte{byte(i + 1)}, size)
			written = append(written, data...)
			_, err := file.Write(data)
			require.NoError(t, err)
			require.NoError(t, file.SyncData())
		}
		require.True(t, bytes.Equal(written, bytes.TrimRight(readFile(t, disk, "log"), "\x00")))
	})
}

func TestOnlySmallCommitsToALogArePaved(t *testing.T) {
	for _, tt := range []struct {
		category        vfs.DiskWriteCategory
		commit, wantEnd int
	}{
		{walCategory, 100, 100 + paving},
		{walCategory, smallCommit + 1, 3 * (smallCommit + 1)},
		{vfs.WriteCategoryUnspecified, 100, 300},
	} {
		disk := vfs.NewMem()
		file, err := pavedLogs{disk}.Create("file", tt.category)
		require.NoError(t, err)
		for range 3 {
			_, err := file.Write(make([]byte, tt.commit))
			require.NoError(t, err)
			require.NoError(t, file.SyncData())
		}
		require.NoError(t, file.Close())
		require.Equal(t, tt.wantEnd, len(readFile(t, disk, "file")), "%+v", tt)
	}
}
