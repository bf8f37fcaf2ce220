package simulation

import (
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/geminga-mq/geminga/test/simulation/lockstep"
)

// synced returns what a power cut would leave of a disk. It lets Pebble's goroutines
// finish first: how far they have got is chance, and cloning can deadlock with them.
func synced(disk *vfs.MemFS) *vfs.MemFS {
	lockstep.Settle()
	return disk.CrashClone(vfs.CrashCloneCfg{})
}

// An unpaved disk drops the zeros that a store writes ahead of Pebble's log. They
// only speed a real disk up, and one in memory copies them at each sync.
type unpaved struct{ vfs.FS }

func (u unpaved) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := u.FS.Create(name, category)
	if err != nil || category != "pebble-wal" {
		return file, err
	}
	return unpavedLog{file}, nil
}

func (u unpaved) Unwrap() vfs.FS { return u.FS }

type unpavedLog struct{ vfs.File }

// WriteAt is not Pebble's, which only appends.
func (unpavedLog) WriteAt(zeros []byte, _ int64) (int, error) { return len(zeros), nil }
