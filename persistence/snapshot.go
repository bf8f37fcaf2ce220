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

// A moment is the store as it once was.
type moment struct {
	mu   sync.Mutex
	view *pebble.Snapshot // nil once closed
}

// Close may be called from any goroutine, and more than once.
func (m *moment) Close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.view != nil {
		_ = m.view.Close() // It only ever returns nil.
		m.view = nil
	}
}

// A Snapshot is a bundle's copy at one mark, to be read in pages by a joiner.
// It keeps Pebble from freeing what is trimmed meanwhile, so close it soon.
type Snapshot struct {
	moment
	bundle names.Bundle
	space  space
	from   []byte // the next key in that space, unless it is the first
}

// Snapshot returns the present state of a bundle's copy. It does not wait.
func (s *Store) Snapshot(b names.Bundle) *Snapshot {
	return &Snapshot{moment: moment{view: s.db.NewSnapshot()}, bundle: b, space: spaceBundles}
}

// MarkOf reads the mark that comes with a page.
func MarkOf(stored []byte) (Mark, error) {
	m, partial, err := decodeCopyMark(stored)
	if partial {
		err = errors.New("the copy is not whole")
	}
	return m, err
}

// NextPage returns the snapshot's mark, its next page, and whether more follow.
// It waits for the disk.
func (s *Snapshot) NextPage() (mark []byte, page Frame, more bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.view == nil {
		return nil, nil, false, pebble.ErrClosed
	}
	if mark, err = get(s.view, copyKey(s.bundle)); mark == nil {
		return nil, nil, false, errors.Join(fmt.Errorf("there is no copy of bundle %d", s.bundle.Number), err)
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
			return mark, b.seal(), true, err
		}
	}
	return mark, b.seal(), false, nil
}
