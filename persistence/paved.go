package persistence

import "github.com/cockroachdb/pebble/v2/vfs"

const (
	walCategory vfs.DiskWriteCategory = "pebble-wal"

	// paving is how many bytes of zeros are written ahead at a time.
	paving = 256 << 10
	// smallCommit is the most bytes between two syncs for which that pays.
	smallCommit = 16 << 10
)

var zeros [paving]byte

// pavedLogs writes zeros ahead of small commits to Pebble's log. Syncing a file
// that has grown takes a commit of the file system's own journal, and syncing an
// overwrite does not. Pebble reuses its logs to that end, but a node that writes
// little has none to reuse. It reads the zeros as it does a reused log's remains.
type pavedLogs struct{ vfs.FS }

func (p pavedLogs) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := p.FS.Create(name, category)
	if err != nil || category != walCategory {
		return file, err
	}
	return &pavedLog{File: file}, nil
}

func (p pavedLogs) ReuseForWrite(from, to string, category vfs.DiskWriteCategory) (vfs.File, error) {
	info, err := p.Stat(from)
	if err != nil {
		return nil, err
	}
	file, err := p.FS.ReuseForWrite(from, to, category)
	if err != nil || category != walCategory {
		return file, err
	}
	return &pavedLog{File: file, paved: info.Size()}, nil
}

func (p pavedLogs) Unwrap() vfs.FS { return p.FS }

// A pavedLog is written and synced by one goroutine at a time. Its fields are offsets.
type pavedLog struct {
	vfs.File
	synced, written, paved int64
}

func (l *pavedLog) Write(data []byte) (int, error) {
	n, err := l.File.Write(data)
	l.written += int64(n)
	return n, err
}

// SyncData is what a commit calls.
func (l *pavedLog) SyncData() error {
	if l.written > l.paved && l.written-l.synced <= smallCommit {
		if _, err := l.WriteAt(zeros[:], l.written); err != nil {
			return err
		}
		l.paved = l.written + paving
	}
	l.synced = l.written
	return l.File.SyncData()
}
