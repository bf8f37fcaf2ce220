package persistence

import (
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// orderedMarkers makes the steps of a change of manifest reach the disk in order.
//
// Pebble creates a manifest, creates a marker file that names it and removes the
// old marker, all before it syncs the directory. POSIX lets a power cut keep a
// later step without an earlier one, and the journal would not open again.
type orderedMarkers struct{ vfs.FS }

func (o orderedMarkers) Create(path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if err := o.syncBefore(path); err != nil {
		return nil, err
	}
	return o.FS.Create(path, category)
}

func (o orderedMarkers) Remove(path string) error {
	if err := o.syncBefore(path); err != nil {
		return err
	}
	return o.FS.Remove(path)
}

func (o orderedMarkers) Unwrap() vfs.FS { return o.FS }

func (o orderedMarkers) syncBefore(path string) error {
	if !strings.HasPrefix(o.PathBase(path), "marker.") {
		return nil
	}
	return syncDirectory(o.FS, o.PathDir(path))
}
