// Package reload keeps what was parsed from files up to date, so that keys and
// certificates change under a running node. It is a part of the node and no API.
package reload

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"
)

const (
	// interval is the time between two looks at the files.
	interval = 500 * time.Millisecond
	// maxFile is the largest file that is read, in bytes.
	maxFile = 16 << 20
)

// A Value is what its files last held that was valid. Any goroutine may Get it.
type Value[T any] struct {
	read    func() ([][]byte, error)
	parse   func([][]byte) (T, error)
	current atomic.Pointer[T]
	// seen is what the last look found, and judged what was last parsed.
	seen, judged [sha256.Size]byte
}

// New reads and parses for the first time. Neither function may put what it has
// read into an error.
func New[T any](read func() ([][]byte, error), parse func([][]byte) (T, error)) (*Value[T], error) {
	v := &Value[T]{read: read, parse: parse}
	files, err := read()
	if err != nil {
		return nil, err
	}
	v.seen = digest(files, nil)
	return v, v.adopt(files)
}

// Get returns the value in force. Of a nil Value it is the zero T.
func (v *Value[T]) Get() (value T) {
	if v == nil {
		return value
	}
	return *v.current.Load()
}

// Look reads the files again. It acts on a change only when it finds the same
// twice running, and so never on a file that is half written. After an error,
// which it reports once, the last valid value stays.
func (v *Value[T]) Look() (changed bool, err error) {
	if v == nil {
		return false, nil
	}
	files, err := v.read()
	before := v.seen
	if v.seen = digest(files, err); v.seen != before || v.seen == v.judged {
		return false, nil
	}
	if v.judged = v.seen; err == nil {
		err = v.adopt(files)
	}
	return err == nil, err
}

func (v *Value[T]) adopt(files [][]byte) error {
	value, err := v.parse(files)
	if v.judged = v.seen; err == nil {
		v.current.Store(&value)
	}
	return err
}

func digest(files [][]byte, err error) (sum [sha256.Size]byte) {
	h := sha256.New()
	fmt.Fprintln(h, err)
	for _, file := range files {
		fmt.Fprintf(h, "%d:%s", len(file), file)
	}
	return [sha256.Size]byte(h.Sum(nil))
}

// A Source is a Value of any type.
type Source interface{ Look() (bool, error) }

// Follow looks at the sources, which are named by their settings, until ctx ends.
// It calls changed after each change.
func Follow(ctx context.Context, log *slog.Logger, sources map[string]Source, changed func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		for setting, source := range sources {
			if fresh, err := source.Look(); err != nil {
				log.Error("a changed file is not valid, so its last content stays in force", "setting", setting, "cause", err)
			} else if fresh {
				changed()
				log.Info("reloaded", "setting", setting)
			}
		}
	}
}

// File reads a file. Its error leaves the path out, in whose place someone may
// have pasted the secret itself.
func File(path string) (data []byte, err error) {
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		data, err = io.ReadAll(io.LimitReader(file, maxFile+1))
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, failed.Err
	}
	if len(data) > maxFile {
		return nil, fmt.Errorf("it is larger than %d bytes", maxFile)
	}
	return data, err
}

// Files reads a file, or each file of a directory that is not hidden.
func Files(path string) ([][]byte, error) {
	paths := []string{path}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		entries, err := os.ReadDir(path)
		if err != nil {
			return nil, err
		}
		paths = nil
		for _, entry := range entries {
			if !strings.HasPrefix(entry.Name(), ".") && !entry.IsDir() {
				paths = append(paths, filepath.Join(path, entry.Name()))
			}
		}
	}
	files := make([][]byte, len(paths))
	for i, path := range paths {
		var err error
		if files[i], err = File(path); err != nil {
			return nil, err
		}
	}
	return files, nil
}
