package persistence

import (
	"errors"
	"log/slog"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// Patient returns a file system on which a write that finds no room waits for
// some, and then goes on where it stopped. Pebble would end the process.
//
// A sync is never tried again: after one has failed, the kernel may have dropped
// the pages, and the next would report a success.
func Patient(fs vfs.FS, log *slog.Logger) vfs.FS { return &patientFS{FS: fs, log: log} }

type patientFS struct {
	vfs.FS
	log     *slog.Logger
	waiting atomic.Int64
}

func noRoom(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

func (p *patientFS) persist(step func() error) error {
	err := step()
	if !noRoom(err) {
		return err
	}
	if p.waiting.Add(1) == 1 {
		p.log.Error("the disk is full: writes wait until there is room; delete other files, or add space", "cause", err)
	}
	for ; noRoom(err); err = step() {
		time.Sleep(diskCheckInterval)
	}
	if p.waiting.Add(-1) == 0 && err == nil {
		p.log.Info("the disk takes writes again")
	}
	return err
}

func (p *patientFS) open(open func() (vfs.File, error)) (vfs.File, error) {
	var file vfs.File
	if err := p.persist(func() (err error) {
		file, err = open()
		return err
	}); err != nil {
		return nil, err
	}
	return patientFile{file, p}, nil
}

func (p *patientFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return p.open(func() (vfs.File, error) { return p.FS.Create(name, category) })
}

func (p *patientFS) OpenReadWrite(name string, category vfs.DiskWriteCategory, opts ...vfs.OpenOption) (vfs.File, error) {
	return p.open(func() (vfs.File, error) { return p.FS.OpenReadWrite(name, category, opts...) })
}

// ReuseForWrite needs room only to rename, which is its first step.
func (p *patientFS) ReuseForWrite(from, to string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return p.open(func() (vfs.File, error) { return p.FS.ReuseForWrite(from, to, category) })
}

func (p *patientFS) Rename(from, to string) error {
	return p.persist(func() error { return p.FS.Rename(from, to) })
}

func (p *patientFS) Link(from, to string) error {
	return p.persist(func() error { return p.FS.Link(from, to) })
}

func (p *patientFS) MkdirAll(dir string, perm os.FileMode) error {
	return p.persist(func() error { return p.FS.MkdirAll(dir, perm) })
}

func (p *patientFS) Unwrap() vfs.FS { return p.FS }

type patientFile struct {
	vfs.File
	fs *patientFS
}

func (f patientFile) Write(data []byte) (written int, err error) {
	err = f.fs.persist(func() error {
		n, err := f.File.Write(data[written:])
		written += n
		return err
	})
	return written, err
}

func (f patientFile) WriteAt(data []byte, offset int64) (written int, err error) {
	err = f.fs.persist(func() (err error) {
		written, err = f.File.WriteAt(data, offset)
		return err
	})
	return written, err
}
