package persistence

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/names"
)

// The index of a topic's segments has a row for each, by its last position, and
// after them the topic's horizon.
const (
	segmentRowSize = 8 + 8 + 8 + 4
	horizonRow     = entry.Position(math.MaxUint64)
)

func segmentKey(topic names.Key, last entry.Position) key {
	return topicKey(spaceSegments, topic).uint64(uint64(last))
}

// An ArchiveWrite is the part of a Write that concerns the index of segments.
type ArchiveWrite struct {
	// Stored are segments whose objects are durable.
	Stored []Segment
	// EvictBefore drops the local copy of the entries before it, like Write.TrimBefore.
	EvictBefore entry.Position
	// DropBefore forgets the segments that end before it.
	DropBefore entry.Position
	// Horizon promises that no later write stores a segment that begins before it.
	Horizon entry.Position
}

func (w *ArchiveWrite) size() int {
	if w == nil {
		return 0
	}
	return (len(w.Stored) + 3) * (opOverhead + 2*maxKeySize)
}

func (w *ArchiveWrite) encode(b *builder, topic names.Key) {
	if w == nil {
		return
	}
	for _, s := range w.Stored {
		b.set(segmentKey(topic, s.Last), key(nil).uint64(uint64(s.First)).uint64(s.Nonce).uint64(uint64(s.Size)).uint32(s.Checksum))
	}
	if w.EvictBefore > 0 {
		b.deleteRange(blockKey(topic, 0), blockKey(topic, w.EvictBefore))
	}
	if w.DropBefore > 0 {
		b.deleteRange(segmentKey(topic, 0), segmentKey(topic, w.DropBefore))
	}
	b.set(segmentKey(topic, horizonRow), key(nil).uint64(uint64(w.Horizon)))
}

// visitSegment passes over a pair that is no segment's row.
func visitSegment(k, value []byte, visit func(Segment) error) error {
	be := binary.BigEndian
	switch {
	case len(k) == 0 || space(k[0]) != spaceSegments:
		return nil
	case len(k) == topicKeySize+8 && entry.Position(be.Uint64(k[topicKeySize:])) == horizonRow:
		return nil
	case len(k) != topicKeySize+8 || len(value) != segmentRowSize:
		return fmt.Errorf("the row of segment %x is damaged", k)
	}
	return visit(Segment{
		Topic: parseTopicKey(k), First: entry.Position(be.Uint64(value)), Last: entry.Position(be.Uint64(k[topicKeySize:])),
		Nonce: be.Uint64(value[8:]), Size: int64(be.Uint64(value[16:])), Checksum: be.Uint32(value[24:]),
	})
}

// Segments visits all that the store refers to. It waits for the disk.
func (s *Store) Segments(visit func(Segment) error) error {
	return s.scan(key{byte(spaceSegments)}, key{byte(spaceSegments + 1)}, func(k, value []byte) error { return visitSegment(k, value, visit) })
}

// Spent reports whether the store proves that a segment's object will never be
// read again: its topic's horizon has passed it, and it has no row. Neither can
// be undone, so a keeper that lags or an owner that is deposed finds fewer spent,
// and never a wrong one. Call Flush before acting on it. It waits for the disk.
func (s *Store) Spent(segment Segment) (spent bool, err error) {
	snapshot := s.db.NewSnapshot()
	defer func() { err = errors.Join(err, snapshot.Close()) }()
	// A copy arrives in the order of its keys, so one that has the horizon has every row.
	horizon, err := get(snapshot, segmentKey(segment.Topic, horizonRow))
	if err != nil || len(horizon) != 8 || entry.Position(binary.BigEndian.Uint64(horizon)) <= segment.First {
		return false, err
	}
	row, err := get(snapshot, segmentKey(segment.Topic, segment.Last))
	return err == nil && (row == nil || len(row) == segmentRowSize && binary.BigEndian.Uint64(row[8:]) != segment.Nonce), err
}

// withLocalTopics makes due at once the topics that have entries on this disk. They may have
// worked out their due times before the node had an archive, or under other settings for it.
func (j *Journal) withLocalTopics(dues []Due) ([]Due, error) {
	local, now := map[names.Key]bool{}, time.Now()
	var first []Due
	lo, hi := bundleSpan(spaceEntries, j.bundle)
	for found := true; found; {
		found = false
		err := j.store.scan(lo, hi, func(k, _ []byte) error {
			topic := parseTopicKey(k)
			first, local[topic], lo, found = append(first, Due{topic, now}), true, topicEnd(spaceEntries, topic), true
			return errEnough
		})
		if err != nil {
			return nil, err
		}
	}
	return append(first, slices.DeleteFunc(dues, func(d Due) bool { return local[d.Topic] })...), nil
}
