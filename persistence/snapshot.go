package persistence

import (
	"bytes"
	"errors"
	"fmt"
	"sync"

	"github.com/cockroachdb/pebble/v2"

	"github.com/geminga-mq/geminga/internal/names"
)

// pageSize is where a snapshot's page is cut, unless a single value is larger.
const pageSize = 2 << 20

// A Snapshot is a bundle's copy at one mark, to be read in pages by a joiner.
// It keeps Pebble from freeing what is trimmed meanwhile, so close it soon.
type Snapshot struct {
	// Mark is in the stored form; give it to MarkOf.
	Mark []byte

	mu     sync.Mutex
	view   *pebble.Snapshot // nil once closed
	bundle names.Bundle
	space  space
	from   []byte // the next key in that space, unless it is the first
}

// Snapshot returns the present state of a bundle's copy.
func (s *Store) Snapshot(b names.Bundle) (*Snapshot, error) {
	view := s.db.NewSnapshot()
	value, closer, err := view.Get(copyKey(b))
	if err == nil {
		value = bytes.Clone(value)
		_, err = MarkOf(value)
		err = errors.Join(err, closer.Close())
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("no copy of bundle %d: %w", b.Number, err), view.Close())
	}
	return &Snapshot{Mark: value, view: view, bundle: b, space: spaceBundles}, nil
}

// MarkOf reads a Snapshot's Mark.
func MarkOf(stored []byte) (Mark, error) {
	m, partial, err := decodeCopyMark(stored)
	if partial {
		err = errors.New("the copy is not whole")
	}
	return m, err
}

// NextPage returns the next page, and whether more follow. It waits for the disk.
func (s *Snapshot) NextPage() (page Frame, more bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.view == nil {
		return nil, false, pebble.ErrClosed
	}
	var b builder
	for b.reset(); s.space < spaceEnd; s.space++ {
		lo, hi := bundleSpan(s.space, s.bundle)
		if s.from != nil {
			lo, s.from = s.from, nil
		}
		err := scan(s.view, lo, hi, func(k, value []byte) error {
			if len(b.buf) >= pageSize {
				s.from = bytes.Clone(k)
				return errEnough
			}
			b.set(k, value)
			return nil
		})
		if err != nil || s.from != nil {
			return b.seal(), true, err
		}
	}
	return b.seal(), false, nil
}

// Close may be called from any goroutine, and more than once.
func (s *Snapshot) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.view != nil {
		_ = s.view.Close() // It only ever returns nil.
		s.view = nil
	}
}
