package persistence

import (
	"bytes"
	"encoding/binary"
	"errors"
)

// A Follower reads a stream that another node writes, as this node's replica
// applies it. Nothing may write to the stream during a Read.
type Follower struct {
	store   *Store
	stream  Stream
	next    uint64
	started bool
}

// Follow returns a follower that has read nothing.
func (s *Store) Follow(stream Stream) *Follower { return &Follower{store: s, stream: stream} }

// Read returns the events since the last Read. At first, and if a snapshot has
// replaced some of those, it returns the whole history instead. It waits for the disk.
func (f *Follower) Read() (history History, whole bool, err error) {
	if f.started {
		next := f.next
		err = f.store.scan(f.stream.eventKey(next), f.stream.end(), func(k, value []byte) error {
			if bytes.Equal(k, f.stream.eventKey(next)) {
				history.Events, next = append(history.Events, bytes.Clone(value)), next+1
			}
			return nil
		})
		head, headErr := f.store.get(f.stream.headKey())
		if err = errors.Join(err, headErr); err != nil || len(head) < headSize || binary.BigEndian.Uint64(head) <= f.next {
			f.next = next
			return history, false, err
		}
	}
	w := Writer{journal: &Journal{store: f.store}, stream: f.stream}
	history, err = w.read()
	f.next, f.started = w.next, err == nil
	return history, true, err
}
