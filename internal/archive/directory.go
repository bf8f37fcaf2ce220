package archive

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/geminga-mq/geminga/internal/fsync"
)

// partial ends the name of a file that is being written, or that a crash has left.
const partial = ".part"

// A directory is a store with a file for each object.
type directory string

func (d directory) path(name string) string {
	return filepath.Join(string(d), filepath.FromSlash(name))
}

func (d directory) put(_ context.Context, name string, object []byte) error {
	path := d.path(name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(path+partial, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(object)
	if err = errors.Join(err, f.Sync(), f.Close()); err == nil {
		err = os.Rename(path+partial, path)
	}
	if err != nil {
		_ = os.Remove(path + partial) // Or else an audit does.
		return err
	}
	// Any folder on the way may be new, and another writer may not have synced it yet.
	for range strings.Count(name, "/") + 1 {
		path = filepath.Dir(path)
		err = errors.Join(err, fsync.Path(path))
	}
	_ = fsync.Path(filepath.Join(path, "..")) // One that cannot be read was not made by us.
	return err
}

func (d directory) get(_ context.Context, name string) ([]byte, error) {
	return os.ReadFile(d.path(name))
}

func (d directory) remove(_ context.Context, name string) error {
	path := d.path(name)
	for _, file := range []string{path, path + partial} {
		if err := os.Remove(file); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	_ = os.Remove(filepath.Dir(path)) // It fails unless that was the folder's last.
	return nil
}

func (d directory) list(ctx context.Context, folder string, visit func(name string) error) error {
	files, err := os.ReadDir(d.path(folder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, file := range files {
		if err = errors.Join(err, ctx.Err()); err != nil {
			break
		}
		if name := strings.TrimPrefix(folder+"/"+file.Name(), "/"); file.IsDir() {
			err = d.list(ctx, name, visit)
		} else {
			err = visit(strings.TrimSuffix(name, partial))
		}
	}
	return err
}
