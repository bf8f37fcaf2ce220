package stored

import (
	"archive/tar"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
)

// The fixtures of a format.
const (
	nodeFixture    = "node.tar.zst"
	clusterFixture = "cluster.tar.zst"
)

// What a fixture holds, besides a directory for each node.
const (
	notesFile  = "notes.json"
	backupFile = "site.backup"
	archiveDir = "archive"
	westDir    = "west" // the data of another site
)

// Notes are what the release that wrote a fixture has told its clients.
type notes struct {
	Stories []string `json:"stories"`
	// Answers are those to GET, by path.
	Answers map[string]json.RawMessage `json:"answers"`
	// IDs are those of messages, by topic and then by payload.
	IDs map[string]map[string]string `json:"ids"`
	// OpenTransaction is an id, as routes write it.
	OpenTransaction string `json:"open_transaction"`
}

// eachFormat runs a test on the path of each format's fixture of that name.
func eachFormat(t *testing.T, name string, test func(t *testing.T, fixture string)) {
	formats, err := filepath.Glob(filepath.Join("testdata", "format*"))
	require.NoError(t, err)
	require.NotEmpty(t, formats)
	for _, format := range formats {
		t.Run(filepath.Base(format), func(t *testing.T) { test(t, filepath.Join(format, name)) })
	}
}

// unpack returns a directory with a copy of a fixture.
func unpack(t *testing.T, fixture string) (dir string) {
	file, err := os.Open(fixture)
	require.NoError(t, err)
	defer file.Close()
	plain, err := zstd.NewReader(file)
	require.NoError(t, err)
	defer plain.Close()

	dir = t.TempDir()
	for files := tar.NewReader(plain); ; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return dir
		}
		require.NoError(t, err)
		path := filepath.Join(dir, header.Name)
		if header.Typeflag == tar.TypeDir {
			require.NoError(t, os.MkdirAll(path, 0o700))
			continue
		}
		data, err := io.ReadAll(files)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(path, data, 0o600))
	}
}

func readNotes(t *testing.T, dir string) *notes {
	data, err := os.ReadFile(filepath.Join(dir, notesFile))
	require.NoError(t, err)
	var n notes
	require.NoError(t, json.Unmarshal(data, &n))
	return &n
}

func dataDir(dir, node string) string { return filepath.Join(dir, node, "data") }
