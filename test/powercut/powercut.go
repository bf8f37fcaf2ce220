// Package powercut is a disk in memory whose power can be cut while a store uses it.
//
// It is a part of Geminga's tests and no API.
package powercut

import (
	"io"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// A Disk keeps CrashClone out of the three operations in which a vfs.MemFS takes its
// lock for reading twice. A clone that came in between would deadlock with them.
type Disk struct {
	*vfs.MemFS
	mu sync.Mutex
}

// New returns an empty disk.
func New() *Disk { return On(vfs.NewCrashableMem()) }

// On takes over a crashable file system, such as a clone.
func On(fs *vfs.MemFS) *Disk { return &Disk{MemFS: fs} }

// CrashClone returns what a power cut would leave now.
func (d *Disk) CrashClone(cfg vfs.CrashCloneCfg) *vfs.MemFS {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.MemFS.CrashClone(cfg)
}

// ReuseForWrite implements vfs.FS.
func (d *Disk) ReuseForWrite(from, to string, category vfs.DiskWriteCategory) (vfs.File, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.MemFS.ReuseForWrite(from, to, category)
}

// Link implements vfs.FS.
func (d *Disk) Link(from, to string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.MemFS.Link(from, to)
}

// Lock implements vfs.FS.
func (d *Disk) Lock(name string) (io.Closer, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.MemFS.Lock(name)
}
