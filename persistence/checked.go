package persistence

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
)

func isWAL(name string) bool      { return strings.HasSuffix(name, ".log") }
func isManifest(name string) bool { return strings.HasPrefix(name, "MANIFEST-") }
func isOptions(name string) bool  { return strings.HasPrefix(name, "OPTIONS-") }

// checkedLogs lists, in checksumsFile, how much of Pebble's manifests, logs and
// options is durable, and checks each such file before Pebble reads it.
//
// Pebble takes damage to a manifest, or near the end of a log, for a write that a
// crash has torn, and does not miss a log that is gone. It would open without
// those writes but with later ones, and delete the tables that it has forgotten.
//
// The list never runs ahead of the disk: a file enters it once its name is durable,
// grows in it once its bytes are, and leaves it before it is removed or reused.
type checkedLogs struct {
	vfs.FS
	dir   string
	alarm *alarm

	// saving orders the saves, and mu is never held during one, so no commit waits for it.
	saving sync.Mutex
	list   *checksumFile // nil while nothing is saved
	mu     sync.Mutex
	sums   map[string]checksum // by name
}

func (c *checkedLogs) Unwrap() vfs.FS { return c.FS }

// load takes up the list, and checks that its files are there. It changes nothing.
func (c *checkedLogs) load() error {
	path := c.PathJoin(c.dir, checksumsFile)
	sums, spare, err := readChecksums(c.FS, path)
	if err == nil && sums == nil {
		err = errMismatch
	}
	if err != nil {
		return c.alarm.judge(path, err)
	}
	for _, name := range slices.Sorted(maps.Keys(sums)) {
		if _, err := c.Stat(c.PathJoin(c.dir, name)); err != nil {
			return c.alarm.judge(c.PathJoin(c.dir, name), err)
		}
	}
	c.sums = sums
	return c.openList(spare)
}

// begin gives an open journal its first list.
func (c *checkedLogs) begin() error {
	if err := c.openList(1); err != nil {
		return err
	}
	return errors.Join(c.save(), syncDirectory(c.FS, c.dir))
}

func (c *checkedLogs) openList(spare int64) error {
	c.saving.Lock()
	defer c.saving.Unlock()
	file, err := c.OpenReadWrite(c.PathJoin(c.dir, checksumsFile), vfs.WriteCategoryUnspecified)
	if err == nil {
		c.list = &checksumFile{file: file, spare: spare}
	}
	return err
}

// close saves nothing.
func (c *checkedLogs) close() error {
	if c.list == nil {
		return nil
	}
	return c.list.file.Close()
}

func (c *checkedLogs) listed() map[string]checksum {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.sums)
}

// manifest returns the newest, if any is listed.
func (c *checkedLogs) manifest() (newest string, sum checksum) {
	for name, listed := range c.listed() {
		if isManifest(name) && cmp.Or(cmp.Compare(len(name), len(newest)), cmp.Compare(name, newest)) > 0 {
			newest, sum = name, listed
		}
	}
	return newest, sum
}

func (c *checkedLogs) note(path string, sum checksum) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sums[c.PathBase(path)] = sum
}

func (c *checkedLogs) save() error {
	c.saving.Lock()
	defer c.saving.Unlock()
	if c.list == nil {
		return nil
	}
	return c.list.save(c.listed())
}

func (c *checkedLogs) covers(path string) bool {
	name := c.PathBase(path)
	return isWAL(name) || isManifest(name) || isOptions(name)
}

// Open checks only what Pebble reads, which spares a start the logs that wait to be reused.
func (c *checkedLogs) Open(path string, opts ...vfs.OpenOption) (vfs.File, error) {
	if c.covers(path) {
		if err := c.check(path); err != nil {
			return nil, c.alarm.judge(path, err)
		}
	}
	return c.FS.Open(path, opts...)
}

func (c *checkedLogs) check(path string) error {
	file, err := c.FS.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	sum := c.listed()[c.PathBase(path)]
	if err := sum.verify(file); err != nil || isWAL(path) {
		return err
	}
	// Pebble is about to act on what a crash has left past the listed part. A log's
	// goes into a table first.
	if _, err := io.Copy(&sum, file); err != nil {
		return err
	}
	if err := errors.Join(file.Sync(), syncDirectory(c.FS, c.dir)); err != nil {
		return err
	}
	c.note(path, sum)
	return nil
}

func (c *checkedLogs) Create(path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := c.FS.Create(path, category)
	if err != nil || !c.covers(path) {
		return file, err
	}
	return c.enter(path, file)
}

func (c *checkedLogs) ReuseForWrite(from, to string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if err := c.forget(from); err != nil {
		return nil, err
	}
	file, err := c.FS.ReuseForWrite(from, to, category)
	if err != nil {
		return nil, err
	}
	return c.enter(to, file)
}

// enter also saves the end of the log before, which Pebble has just closed.
func (c *checkedLogs) enter(path string, file vfs.File) (vfs.File, error) {
	err := syncDirectory(c.FS, c.dir)
	if err == nil {
		if c.note(path, checksum{}); isWAL(path) {
			err = c.save()
		}
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &checkedLog{File: file, logs: c, path: path}, nil
}

// Rename is how the options come into place.
func (c *checkedLogs) Rename(from, to string) error {
	if err := c.FS.Rename(from, to); err != nil || !c.covers(to) {
		return err
	}
	return c.check(to)
}

func (c *checkedLogs) Remove(path string) error {
	if c.covers(path) {
		if err := c.forget(path); err != nil {
			return err
		}
	}
	return c.FS.Remove(path)
}

func (c *checkedLogs) forget(path string) error {
	c.mu.Lock()
	delete(c.sums, c.PathBase(path))
	c.mu.Unlock()
	return c.save()
}

// A checkedLog is written and synced by one goroutine at a time.
type checkedLog struct {
	vfs.File
	logs    *checkedLogs
	path    string
	written checksum
}

func (l *checkedLog) Write(data []byte) (int, error) {
	// First, since a file may spoil what it is given.
	sum := l.written
	_, _ = sum.Write(data)
	n, err := l.File.Write(data)
	if err == nil {
		l.written = sum
	}
	return n, err
}

// SyncData is what a commit calls, and saves nothing.
func (l *checkedLog) SyncData() error {
	err := l.File.SyncData()
	if err == nil {
		l.logs.note(l.path, l.written)
	}
	return err
}

// Sync is what a change of the manifest calls.
func (l *checkedLog) Sync() error {
	if err := l.File.Sync(); err != nil {
		return err
	}
	l.logs.note(l.path, l.written)
	return l.logs.save()
}
