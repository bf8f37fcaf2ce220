package persistence

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"
)

// usedDirectory returns a real data directory that holds a write.
func usedDirectory(t *testing.T) Options {
	opts := options(vfs.Default)
	opts.Dir = filepath.Join(t.TempDir(), "new", "data")
	store, err := Open(opts)
	require.NoError(t, err)
	require.NoError(t, store.db.Set([]byte("key"), []byte("value"), nil))
	require.NoError(t, store.Close())
	return opts
}

func requireIntact(t *testing.T, opts Options) {
	store, err := Open(opts)
	require.NoError(t, err)
	defer store.Close()
	value, err := store.get([]byte("key"))
	require.NoError(t, err)
	require.Equal(t, "value", string(value))
}

func requireRefused(t *testing.T, opts Options, want string) {
	store, err := Open(opts)
	if err == nil {
		require.NoError(t, store.Close())
	}
	require.ErrorContains(t, err, "data directory "+opts.Dir+": ")
	require.Regexp(t, want, err.Error())
}

func TestDirectoryInUseIsRefusedUnderAnyName(t *testing.T) {
	opts := usedDirectory(t)
	link := filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(opts.Dir, link))
	t.Chdir(filepath.Dir(opts.Dir))
	first, err := Open(opts)
	require.NoError(t, err)
	defer first.Close()

	for _, dir := range []string{opts.Dir, link, "data"} {
		second := opts
		second.Dir = dir
		requireRefused(t, second, "it is in use.*stop that node")
	}
}

func TestDirectoryOfAnotherNodeIsRefused(t *testing.T) {
	opts := usedDirectory(t)
	other := opts
	other.Node = "b"

	requireRefused(t, other, `it belongs to node "a", but node.name is "b"`)
	requireIntact(t, opts)
}

func TestNodeWithoutANameTakesTheDirectorysOrTheHosts(t *testing.T) {
	host, err := os.Hostname()
	require.NoError(t, err)
	for want, opts := range map[string]Options{"a": usedDirectory(t), host: options(vfs.NewMem())} {
		opts.Node = ""
		store, err := Open(opts)
		require.NoError(t, err)
		require.NoError(t, store.Close())
		require.Equal(t, want, store.Node())
	}
}

func TestUnknownIdentityIsRefused(t *testing.T) {
	for content, want := range map[string]string{
		`{"format":2,"node":"a"}`: "it has format 2, and this version knows only format 1; run the version that wrote it",
		`{"format":`:              "geminga.json is damaged; put a copy of that file back",
	} {
		opts := usedDirectory(t)
		require.NoError(t, os.WriteFile(filepath.Join(opts.Dir, identityFile), []byte(content), 0o600))

		requireRefused(t, opts, want)
	}
}

func TestDirectoryThatLostAPartIsRefusedUntilItIsRestored(t *testing.T) {
	for part, want := range map[string]string{
		journalDir:   "journal is damaged: it is missing; nothing was changed",
		identityFile: "it has a journal but no geminga.json; restore",
	} {
		t.Run(part, func(t *testing.T) {
			opts := usedDirectory(t)
			path, backup := filepath.Join(opts.Dir, part), filepath.Join(t.TempDir(), part)
			require.NoError(t, os.Rename(path, backup))

			requireRefused(t, opts, want)
			requireRefused(t, opts, want) // a refusal must not make the next start look like a first

			require.NoError(t, os.RemoveAll(path))
			require.NoError(t, os.Rename(backup, path))
			requireIntact(t, opts)
		})
	}
}

func TestFileInPlaceOfTheDirectoryIsRefused(t *testing.T) {
	opts := options(vfs.Default)
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))

	for _, opts.Dir = range []string{file, filepath.Join(file, "below")} {
		requireRefused(t, opts, "set node.data_dir to a place that you can write")
	}
}
