package persistence

import (
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble/v2"

	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/records"
)

// The steps below rely on Pebble's own log, which makes writes durable in the
// order in which they were made. Each waits for the disk.

func copyKey(b names.Bundle) key { return key{byte(spaceCopies)}.uint32(b.Number) }

// Copies lists the marks of the bundles that the store keeps for a cluster, and
// those whose copying a crash has cut short.
func (s *Store) Copies() (whole []Mark, partial []names.Bundle, err error) {
	err = s.scan(key{byte(spaceCopies)}, key{byte(spaceCopies + 1)}, func(_, value []byte) error {
		m, isPartial, err := decodeCopyMark(value)
		if isPartial {
			partial = append(partial, m.Bundle)
		} else {
			whole = append(whole, m)
		}
		return err
	})
	return whole, partial, err
}

// Copy returns the mark of a bundle's copy, if the store has a whole one.
func (s *Store) Copy(b names.Bundle) (Mark, bool, error) {
	value, err := s.get(copyKey(b))
	if err != nil || value == nil {
		return Mark{}, false, err
	}
	m, partial, err := decodeCopyMark(value)
	return m, !partial && err == nil, err
}

// Adopt makes what the store holds of a bundle its copy at the given mark.
func (s *Store) Adopt(m Mark) error { return s.db.Set(copyKey(m.Bundle), m.encode(), pebble.Sync) }

// Inherit is Adopt for a bundle that holds a single node's data. One that has
// come of a split may still count its ledgers under a mark outside its range,
// which a copy would leave behind.
func (s *Store) Inherit(m Mark) error {
	counter, stored, err := s.readMark(m.Bundle)
	if err == nil && !stored {
		err = s.db.Set(markKey(m.Bundle), counter.encode(), pebble.NoSync)
	}
	if err != nil {
		return err
	}
	return s.Adopt(m)
}

// BeginCopy clears a bundle's place. Add pages to it, and then Adopt their mark.
func (s *Store) BeginCopy(b names.Bundle) error {
	return s.clear(b, records.Encode(&records.CopyMark{Namespace: b.Namespace, Bundle: records.BundleOf(b), Partial: true}))
}

// AddPage stores a page of another node's Snapshot.
func (s *Store) AddPage(page Frame) error {
	batch := s.db.NewBatchWithSize(len(page))
	defer batch.Close()
	if err := s.stage(batch, page); err != nil {
		return fmt.Errorf("a page of a copy: %w", err)
	}
	return batch.Commit(pebble.NoSync)
}

// DropCopy removes a bundle's copy and its mark.
func (s *Store) DropCopy(b names.Bundle) error { return s.clear(b, nil) }

func (s *Store) clear(b names.Bundle, mark []byte) error {
	batch := s.db.NewBatch()
	defer batch.Close()
	err := batch.Delete(copyKey(b), nil)
	if mark != nil {
		err = batch.Set(copyKey(b), mark, nil)
	}
	for space := spaceBundles; space < spaceEnd; space++ {
		lo, hi := bundleSpan(space, b)
		s.reclaimer.note(lo, hi)
		err = errors.Join(err, batch.DeleteRange(lo, hi, nil))
	}
	if err != nil {
		return err
	}
	return batch.Commit(pebble.Sync)
}

// ForgetCopies removes the marks of all copies, and leaves their data.
func (s *Store) ForgetCopies() error {
	return s.db.DeleteRange(key{byte(spaceCopies)}, key{byte(spaceCopies + 1)}, pebble.Sync)
}

// Secede makes the store that of a single node, with all its whole copies as
// its data. If it is cut short, call it again.
func (s *Store) Secede() error {
	_, partial, err := s.Copies()
	for _, b := range partial {
		err = errors.Join(err, s.DropCopy(b))
	}
	if err != nil {
		return err
	}
	if err := s.ForgetCopies(); err != nil {
		return err
	}
	return s.SetMembership("", "")
}
