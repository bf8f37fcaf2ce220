package persistence

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/cockroachdb/pebble/v2"
)

// A DamageError says that a file of the journal no longer holds what was written to it.
type DamageError struct {
	File  string // its path
	Cause string
}

func (e *DamageError) Error() string { return fmt.Sprintf("%s is damaged: %s", e.File, e.Cause) }

// Remedy is the way out for a node that has no other copy.
func (e *DamageError) Remedy() string {
	const remedy = "put that file back, or restore a backup into an empty directory"
	if isTable(e.File) {
		return remedy
	}
	return remedy + `; "Damaged files" in docs/cluster.md has the last resort`
}

// nameDamage puts a DamageError in place of Pebble's own, whose text lacks the file's path.
func nameDamage(err error) error {
	if damage, ok := errors.AsType[*DamageError](err); ok {
		return damage
	}
	if info := pebble.ExtractDataCorruptionInfo(err); info != nil {
		return &DamageError{File: info.Path, Cause: info.Details.Error()}
	}
	return err
}

// IsDamage reports whether a read has failed at damage. The store's Damage then names a file.
func IsDamage(err error) bool {
	_, ours := errors.AsType[*DamageError](err)
	return ours || pebble.IsCorruptionError(err)
}

// An alarm keeps the first damage that is found, and logs each damaged file once.
type alarm struct {
	log    *slog.Logger
	healed bool // by other nodes, so that an operator has nothing to do
	first  atomic.Pointer[DamageError]
	logged sync.Map // by path
}

func (a *alarm) raise(file, cause string) error {
	damage := &DamageError{File: file, Cause: cause}
	a.first.CompareAndSwap(nil, damage)
	if _, again := a.logged.LoadOrStore(file, true); !again {
		said := []any{"file", file, "cause", cause}
		if !a.healed {
			said = append(said, "remedy", damage.Remedy())
		}
		a.log.Error("the journal is damaged", said...)
	}
	return damage
}

var errMismatch = errors.New("a checksum does not match")

// unreadable reports whether a read has failed for want of the bytes themselves.
func unreadable(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.EIO)
}

// judge takes the outcome of reading a file that must be whole. Errors that say
// nothing of the file, such as a lack of permission, raise no alarm.
func (a *alarm) judge(file string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return a.raise(file, "it is missing")
	case errors.Is(err, io.EOF):
		return a.raise(file, "it is cut short")
	case unreadable(err), errors.Is(err, errMismatch), pebble.IsCorruptionError(err):
		return a.raise(file, err.Error())
	}
	return err
}

// Damage returns the first damage that has been found since the store was opened,
// or nil. Reads that meet it fail, and all else goes on.
func (s *Store) Damage() *DamageError { return s.alarm.first.Load() }
