package backupcmd

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/geminga-mq/geminga/internal/fsync"
)

// create makes a file that only its owner can read. It has its name only once
// it is whole and durable, and never takes another file's.
func create(path string, write func(io.Writer) error) error {
	if err := checkFree(path); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*.unfinished")
	if err != nil {
		return fmt.Errorf("%w; name a file in a directory that you can write", err)
	}
	defer func() { _ = os.Remove(draft.Name()) }() // Its name says what it is, if it stays.
	out := bufio.NewWriterSize(draft, 1<<20)
	if err = write(out); err == nil {
		err = errors.Join(out.Flush(), draft.Sync())
	}
	if err = errors.Join(err, draft.Close()); err != nil {
		return err
	}
	// Unlike a rename, a link fails if the name has been taken meanwhile. Not every
	// file system has links.
	if os.Link(draft.Name(), path) != nil {
		if err := checkFree(path); err != nil {
			return err
		}
		if err := os.Rename(draft.Name(), path); err != nil {
			return err
		}
	}
	return fsync.Path(filepath.Dir(path))
}

func checkFree(path string) error {
	switch _, err := os.Lstat(path); {
	case err == nil:
		return fmt.Errorf("%s exists, and a backup overwrites nothing; name a new file", path)
	case !errors.Is(err, fs.ErrNotExist):
		return err
	}
	return nil
}
