package persistence

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// formatVersion covers the keys, the values and Pebble's own format.
const formatVersion = 1

const (
	identityFile = "geminga.json"
	lockFile     = "LOCK"
	journalDir   = "journal"
)

// An identity lives outside Pebble, so that a directory of an unknown format is
// refused before anything in it is touched.
type identity struct {
	Format int    `json:"format"`
	Node   string `json:"node"`
	// ID is set when the node first tries to join a cluster, and Cluster once it has.
	ID      string `json:"id,omitempty"`
	Cluster string `json:"cluster,omitempty"`
	// Checksum covers the fields above.
	Checksum uint32 `json:"checksum"`
	fresh    bool
}

func (id identity) checksum() uint32 {
	return crc32.Checksum(fmt.Appendf(nil, "%d\n%s\n%s\n%s", id.Format, id.Node, id.ID, id.Cluster), castagnoli)
}

var errIdentity = errors.New(identityFile + " is damaged; put a copy of that file back, or restore a backup into an empty directory; " +
	"a node of a cluster with cluster.replicas above 1 can start with an empty directory under its old name")

// claimDirectory locks dir and checks that it is ours to use.
func claimDirectory(fsys vfs.FS, dir, node string) (io.Closer, identity, error) {
	if err := makeDirectory(fsys, dir); err != nil {
		return nil, identity{}, fmt.Errorf("%w; set node.data_dir to a place that you can write", err)
	}
	lock, err := lockDirectory(fsys, dir)
	if err != nil {
		return nil, identity{}, err
	}
	id, err := readIdentity(fsys, dir, node)
	if err != nil {
		return nil, identity{}, errors.Join(err, lock.Close())
	}
	return lock, id, nil
}

func lockDirectory(fsys vfs.FS, dir string) (io.Closer, error) {
	lock, err := fsys.Lock(fsys.PathJoin(realPath(fsys, dir), lockFile))
	if _, cannotOpen := errors.AsType[*fs.PathError](err); cannotOpen {
		return nil, fmt.Errorf("%w; set node.data_dir to a place that you can write", err)
	}
	if err != nil {
		return nil, fmt.Errorf("it is in use, locked by another node (%w); stop that node, or set another node.data_dir", err)
	}
	return lock, nil
}

// realPath gives a directory one spelling. The system's file locks only keep
// other processes out; within this one, Pebble compares paths.
func realPath(fsys vfs.FS, dir string) string {
	if vfs.Root(fsys) != vfs.Default {
		return dir
	}
	if abs, err := filepath.Abs(dir); err == nil {
		if resolved, err := filepath.EvalSymlinks(abs); err == nil {
			return resolved
		}
	}
	return dir
}

// makeDirectory is MkdirAll that survives a power cut.
func makeDirectory(fsys vfs.FS, dir string) error {
	if _, err := fsys.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := fsys.PathDir(dir)
	if parent != dir {
		if err := makeDirectory(fsys, parent); err != nil {
			return err
		}
	}
	if err := fsys.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return syncDirectory(fsys, parent)
}

func syncDirectory(fsys vfs.FS, dir string) error {
	f, err := fsys.OpenDir(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

func readIdentity(fsys vfs.FS, dir, node string) (identity, error) {
	host, _ := os.Hostname() // without one, the last resort serves
	newName := cmp.Or(node, host, "node")
	f, err := fsys.Open(fsys.PathJoin(dir, identityFile))
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := fsys.Stat(fsys.PathJoin(dir, restoreDir)); err == nil {
			return identity{}, errors.New("a restore into it has not finished; run `geminga restore` again, or empty the directory to start with no data")
		}
		return identity{Format: formatVersion, Node: newName, fresh: true}, nil
	}
	if err != nil {
		return identity{}, err
	}
	var id identity
	if err := errors.Join(json.NewDecoder(f).Decode(&id), f.Close()); err != nil {
		return identity{}, fmt.Errorf("%w (%w)", errIdentity, err)
	}
	if id.Format > formatVersion {
		return identity{}, fmt.Errorf("it has format %d, and this version knows only format %d; run the version that wrote it, or a newer one",
			id.Format, formatVersion)
	}
	if id.Checksum != id.checksum() {
		return identity{}, fmt.Errorf("%w (%w)", errIdentity, errMismatch)
	}
	if id.Node == "" { // It has been restored.
		id.Node = newName
		return id, id.save(fsys, dir)
	}
	if node != "" && node != id.Node {
		return identity{}, fmt.Errorf("it belongs to node %q, but node.name is %q; use that name, or another node.data_dir", id.Node, node)
	}
	return id, nil
}

func (id identity) save(fsys vfs.FS, dir string) error {
	id.Checksum = id.checksum()
	path := fsys.PathJoin(dir, identityFile)
	f, err := fsys.Create(path+".new", vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(f).Encode(id), f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := fsys.Rename(path+".new", path); err != nil {
		return err
	}
	return syncDirectory(fsys, dir)
}
