// Package fsync makes durable what has been written under a path. It is a part of
// the node and no API.
package fsync

import (
	"errors"
	"os"
)

// Path syncs a file's content, or the names in a directory.
func Path(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
