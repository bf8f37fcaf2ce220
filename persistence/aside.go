package persistence

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	// asideDir holds damaged journals, numbered from 1, while their node takes new copies.
	asideDir = "damaged"
	// maxAside is how many it takes. Then a node refuses to start.
	maxAside = 3
	// acceptFile is an operator's word that the next start may skip the checksums.
	acceptFile = "accept-damage"
)

// replaceJournal sets a damaged journal aside, and opens an empty one.
func replaceJournal(opts Options, damage *DamageError) (engine, error) {
	path, err := setAside(opts.FS, opts.Dir)
	if err != nil {
		return engine{}, fmt.Errorf("%w, and cannot be set aside: %w", damage, err)
	}
	if path != "" {
		opts.Log.Error("the journal is set aside: this node takes new copies from the others", "cause", damage, "kept_in", path)
	}
	e, err := openEngine(opts, priorNone)
	if err != nil {
		// The next attempt would set its remains aside too, and so use up the places.
		return engine{}, errors.Join(err, opts.FS.RemoveAll(opts.FS.PathJoin(opts.Dir, journalDir)))
	}
	return e, nil
}

// setAside leaves a directory with no journal, which counts as damaged until it has a new one.
func setAside(fsys vfs.FS, dir string) (path string, err error) {
	journal, aside := fsys.PathJoin(dir, journalDir), fsys.PathJoin(dir, asideDir)
	if _, err := fsys.Stat(journal); errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err := makeDirectory(fsys, aside); err != nil {
		return "", err
	}
	taken, err := fsys.List(aside)
	if err != nil {
		return "", err
	}
	for i := 1; i <= maxAside; i++ {
		if name := strconv.Itoa(i); !slices.Contains(taken, name) {
			path = fsys.PathJoin(aside, name)
			if err := fsys.Rename(journal, path); err != nil {
				return "", err
			}
			return path, errors.Join(syncDirectory(fsys, aside), syncDirectory(fsys, dir))
		}
	}
	return "", fmt.Errorf("%s holds %d damaged journals already; replace the disk, or move those away", aside, maxAside)
}

// HasAside reports whether a damaged journal is still set aside.
func (s *Store) HasAside() bool {
	_, err := s.fs.Stat(s.fs.PathJoin(s.dir, asideDir))
	return err == nil
}

// DeleteAside deletes the journals that are set aside. They may hold a last copy,
// so call it only once the cluster is known to need none of them.
func (s *Store) DeleteAside() error { return s.fs.RemoveAll(s.fs.PathJoin(s.dir, asideDir)) }

// Condemn makes every later Open find the journal damaged. It needs no write of Pebble's.
func (s *Store) Condemn() error {
	dir := s.fs.PathJoin(s.dir, journalDir)
	return errors.Join(s.fs.Remove(s.fs.PathJoin(dir, checksumsFile)), syncDirectory(s.fs, dir))
}
