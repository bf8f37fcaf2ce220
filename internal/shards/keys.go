package shards

import (
	"slices"

	"github.com/geminga-mq/geminga/internal/records"
)

// A phase is where a key is on its round: ready, loading, working, committing,
// and then ready again, held or forgotten.
type phase int

const (
	idle phase = iota
	ready
	loading
	working
	committing
	held
)

// suspectAfter is how many workers must die with a key's turn before that key
// is tried apart from the others, so that a further death can be blamed on it.
const suspectAfter = 2

// A key is in memory only while there is something to do for it.
type key struct {
	id    keyID
	queue []*records.Queued
	phase phase
	// era rises when a reset voids whatever was under way.
	era int
	// woken are the times of the wakes that have reached it since its last load.
	woken []int64
	// careful gives its next turn one message.
	careful bool
	losses  int
}

func (s *core) key(id keyID) *key {
	k := s.keys[id]
	if k == nil {
		k = &key{id: id}
		s.keys[id] = k
	}
	return k
}

func (s *core) makeReady(k *key) {
	if k.phase = ready; k.losses >= suspectAfter {
		s.suspects = append(s.suspects, k)
	} else {
		s.ready = append(s.ready, k)
	}
}

// moveOn ends a key's load or turn.
func (s *core) moveOn(k *key) {
	if s.trial == k {
		s.trial = nil
	}
}

// store writes a key's record, whose wake was at before.
func (s *core) store(k *key, r *records.KeyRecord, before int64) {
	var row []byte
	if r.State != nil || len(r.Timers) > 0 || r.Hold != nil {
		row = records.Encode(r)
	}
	s.put(keyRow(k.id), row)
	s.recent.put(k.id, row, s.recentBytes)
	at := wakeOf(r)
	if at != before && before != 0 {
		s.put(wake{before, k.id}.row(), nil)
	}
	if at != before && at != 0 {
		s.put(wake{at, k.id}.row(), []byte{})
	}
	k.phase = committing
	era, holding := k.era, r.Hold != nil
	s.then(func() {
		if k.era == era {
			s.settle(k, at, holding)
		}
	})
	s.cutIfFull()
}

// settle decides what follows for a key, from the wake of its durable record.
func (s *core) settle(k *key, at int64, holding bool) {
	if at > s.now {
		s.unseen = earliest(s.unseen, wake{at, k.id})
	}
	switch {
	case at != 0 && at <= s.now, len(k.queue) > 0 && !holding:
		s.makeReady(k)
	case len(k.queue) > 0:
		k.phase = held
	default:
		delete(s.keys, k.id)
	}
}

// reset deletes the record unread. Its wake is deleted when it comes due.
func (s *core) reset(id keyID) {
	k := s.key(id)
	k.era++
	k.careful, k.losses = false, 0
	s.moveOn(k)
	if k.phase == ready {
		same := func(other *key) bool { return other == k }
		s.ready, s.suspects = slices.DeleteFunc(s.ready, same), slices.DeleteFunc(s.suspects, same)
	}
	s.store(k, &records.KeyRecord{}, 0)
}

// canScan keeps keys that have only a timer from filling the memory.
func (s *core) canScan() bool { return !s.scanning && len(s.keys) < len(s.inbox)+s.page }

func (s *core) startScan() {
	if s.canScan() && s.unseen.at <= s.now {
		s.do(scan{from: s.unseen, now: s.now, limit: s.page})
		s.scanning, s.unseen = true, never
	}
}

// scanned takes the wakes that were due, and the one after them.
func (s *core) scanned(due []wake, next wake) {
	s.scanning, s.unseen = false, earliest(s.unseen, next)
	for _, w := range due {
		k := s.key(w.id)
		if !slices.Contains(k.woken, w.at) {
			k.woken = append(k.woken, w.at)
		}
		// In any other phase its record is about to be looked at.
		if k.phase == idle || k.phase == held {
			s.makeReady(k)
		}
	}
}
