package logdir

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/geminga-mq/geminga/internal/fsync"
)

const sealFile = "seal.json"

// A sealed file is one that a clean stop has left.
type sealed struct {
	Path string `json:"path"`
	Size int64  `json:"size"`
	Sum  uint32 `json:"crc32c"`
}

func (d Dir) measure(path string) (sealed, error) {
	file, err := os.Open(d.store(path))
	if err != nil {
		return sealed{}, err
	}
	defer file.Close()
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	size, err := io.Copy(sum, file)
	return sealed{path, size, sum.Sum32()}, err
}

// Seal records the files' checksums, once JetStream has stopped. It syncs them
// first, or a power cut would pass for damage, and on every node at once.
func (d Dir) Seal() error {
	var files []sealed
	err := fs.WalkDir(os.DirFS(d.store()), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && (deleted(entry.Name()) || filepath.Dir(path) == streamsDir && d.IsBulky(entry.Name())) {
			return fs.SkipDir
		}
		if err := fsync.Path(d.store(path)); err != nil || entry.IsDir() {
			return err
		}
		file, err := d.measure(path)
		files = append(files, file)
		return err
	})
	if err != nil {
		return err
	}
	text, _ := json.Marshal(files) // It has only strings and numbers.
	return os.WriteFile(filepath.Join(d.Path, sealFile), text, 0o600)
}

// Unseal comes before JetStream changes anything. It also finishes a Discard.
func (d Dir) Unseal() error {
	if err := os.MkdirAll(d.Path, 0o700); err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(filepath.Join(d.Path, sealFile)), fsync.Path(d.Path), os.RemoveAll(filepath.Join(d.Path, discardedDir)))
}

// checkSeal takes a seal that it cannot read for none, so Seal need not sync it.
func (d Dir) checkSeal() Finding {
	var files []sealed
	if text, err := os.ReadFile(filepath.Join(d.Path, sealFile)); err != nil || json.Unmarshal(text, &files) != nil || len(files) == 0 {
		return Finding{Unproven, "the node did not stop cleanly"}
	}
	for _, want := range files {
		if got, err := d.measure(want.Path); err != nil {
			return Finding{Damaged, err.Error()}
		} else if got != want {
			return Finding{Damaged, fmt.Sprintf("%s has changed since the node stopped", d.store(want.Path))}
		}
	}
	return Finding{}
}
