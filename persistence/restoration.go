package persistence

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/geminga-mq/geminga/internal/names"
)

// restoreDir is where a restore builds its store. While a data directory has it
// and no identity, no node starts there.
const restoreDir = "unfinished-restore"

// restoreOutput is what else such a directory may hold: the journal, on its way
// into place, and the objects that wait for the node's archive.
var restoreOutput = []string{journalDir, "restored", identityFile + ".new"}

// A Restoration makes a single node's data directory out of pages. The directory
// becomes one in a single step, the last of Finish. Its methods wait for the disk.
type Restoration struct {
	fs    vfs.FS
	dir   string
	lock  io.Closer
	store *Store // nil once closed
}

// BeginRestore takes a directory that is missing, empty, or left by a restore
// that did not finish. The first node that starts in it gives it its name.
func BeginRestore(opts Options) (*Restoration, error) {
	r := &Restoration{fs: opts.FS, dir: opts.FS.PathJoin(opts.Dir)}
	err := makeDirectory(r.fs, r.dir)
	if err == nil {
		// Once before the lock too, which would leave a file among a stranger's.
		err = r.checkVacant()
	}
	if err == nil {
		r.lock, err = lockDirectory(r.fs, r.dir)
	}
	if err != nil {
		return nil, fmt.Errorf("data directory %s: %w", r.dir, err)
	}
	if err = r.checkVacant(); err == nil {
		err = r.wipe()
	}
	if err == nil {
		opts.Dir = r.path(restoreDir)
		r.store, err = Open(opts)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("data directory %s: %w", r.dir, err), r.lock.Close())
	}
	return r, nil
}

func (r *Restoration) path(elem ...string) string {
	return r.fs.PathJoin(append([]string{r.dir}, elem...)...)
}

func (r *Restoration) checkVacant() error {
	files, err := r.fs.List(r.dir)
	harmless := []string{lockFile, "lost+found"}
	if slices.Contains(files, restoreDir) {
		harmless = append(append(harmless, restoreDir), restoreOutput...)
	}
	slices.Sort(files)
	for _, name := range files {
		if !slices.Contains(harmless, name) {
			return fmt.Errorf("it holds %q, and a restore overwrites nothing; move that away, or name an empty directory", name)
		}
	}
	return err
}

// wipe leaves an empty restoreDir, and at no moment none where there was one.
func (r *Restoration) wipe() error {
	if err := makeDirectory(r.fs, r.path(restoreDir)); err != nil {
		return err
	}
	files, err := r.fs.List(r.path(restoreDir))
	for _, name := range files {
		err = errors.Join(err, r.fs.RemoveAll(r.path(restoreDir, name)))
	}
	for _, name := range restoreOutput {
		err = errors.Join(err, r.fs.RemoveAll(r.path(name)))
	}
	return err
}

// Store returns the store as far as it is built.
func (r *Restoration) Store() *Store { return r.store }

// Add stores a page, and raises its bundles' counts of ledgers by skip.
func (r *Restoration) Add(page Page, skip uint64) error {
	batch := r.store.db.NewBatchWithSize(len(page))
	defer batch.Close()
	err := page.each(func(k, value []byte) error {
		if space(k[0]) == spaceBundles {
			m, err := decodeMark(k, value)
			if err != nil {
				return err
			}
			m.ledgers += skip
			value = m.encode()
		}
		return batch.Set(k, value, nil)
	})
	if err != nil {
		return err
	}
	return batch.Commit(pebble.NoSync)
}

// Amend appends to one of a bundle's streams the event, if any, that next makes
// of its history.
func (r *Restoration) Amend(b names.Bundle, stream Stream, next func(History) ([]byte, error)) error {
	w := Writer{journal: &Journal{store: r.store}, stream: stream}
	history, err := w.read()
	if err != nil {
		return err
	}
	event, err := next(history)
	if err != nil || event == nil {
		return err
	}
	if w.next == 0 { // This may be the first that the bundle stores.
		m, _, err := r.store.readMark(b)
		if err == nil {
			err = r.store.db.Set(markKey(b), m.encode(), pebble.NoSync)
		}
		if err != nil {
			return err
		}
	}
	return r.store.db.Set(stream.eventKey(w.next), event, pebble.NoSync)
}

// Finish makes the directory a node's, durably. If it fails, call Abandon.
func (r *Restoration) Finish() error {
	if err := errors.Join(r.store.db.Flush(), r.closeStore()); err != nil {
		return err
	}
	if err := r.fs.Rename(r.path(restoreDir, journalDir), r.path(journalDir)); err != nil {
		return err
	}
	if err := syncDirectory(r.fs, r.dir); err != nil {
		return err
	}
	if err := (identity{Format: formatVersion}).save(r.fs, r.dir); err != nil {
		return err
	}
	// The restore is whole, and what these may leave behind does no harm.
	_, _ = r.fs.RemoveAll(r.path(restoreDir)), r.lock.Close()
	return nil
}

// Abandon gives the space back, and leaves a directory that only a restore takes.
func (r *Restoration) Abandon() error {
	err := r.closeStore()
	if r.checkVacant() == nil {
		err = errors.Join(err, r.wipe())
	}
	return errors.Join(err, r.lock.Close())
}

func (r *Restoration) closeStore() error {
	store := r.store
	if r.store = nil; store == nil {
		return nil
	}
	return store.Close()
}

// CountLedgersFrom raises the bundle's count of ledgers to floor. Add cannot do so
// for a bundle that had stored nothing, or did not exist, at the backup.
func (j *Journal) CountLedgersFrom(floor uint64) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.mark.ledgers = max(j.mark.ledgers, floor)
}
