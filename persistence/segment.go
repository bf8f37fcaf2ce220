package persistence

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/names"
)

// A Segment is a run of a topic's entries that the archive holds as one object,
// which never changes.
//
// The object is segmentMagic, a version byte, the topic's key, and the first and
// the last position. Blocks follow, each after its last position and its length,
// and then a CRC32C of all before it.
type Segment struct {
	Topic       names.Key
	First, Last entry.Position
	// Nonce tells apart the attempts to store a run, so that no owner of a topic
	// writes or deletes an object that another has recorded.
	Nonce    uint64
	Size     int64
	Checksum uint32
}

const (
	segmentMagic    = "GMSG"
	segmentVersion  = 1
	blockHeaderSize = 8 + 4
	checksumSize    = 4
	segmentName     = "%08x-%08x-%016x/%016x-%016x-%016x"
)

// Name returns the name of the segment's object: SegmentFolder, a slash, and more.
func (s Segment) Name() string {
	return fmt.Sprintf(segmentName, s.Topic.Namespace, s.Topic.Hash, s.Topic.Incarnation, uint64(s.First), uint64(s.Last), s.Nonce)
}

// SegmentFolder returns what the names of a topic's objects have before their slash.
func SegmentFolder(topic names.Key) string {
	return fmt.Sprintf("%08x-%08x-%016x", topic.Namespace, topic.Hash, topic.Incarnation)
}

// ParseSegmentName undoes Name. The segment lacks its Size and its Checksum.
func ParseSegmentName(name string) (s Segment, ok bool) {
	_, err := fmt.Sscanf(name, segmentName, &s.Topic.Namespace, &s.Topic.Hash, &s.Topic.Incarnation, &s.First, &s.Last, &s.Nonce)
	return s, err == nil && s.Name() == name
}

func (s Segment) appendHeader(buf []byte) []byte {
	return key(append(buf, segmentMagic...)).byte(segmentVersion).
		uint32(s.Topic.Namespace).uint32(s.Topic.Hash).uint64(s.Topic.Incarnation).uint64(uint64(s.First)).uint64(uint64(s.Last))
}

// Verify returns why object is not the segment's, or nil.
func (s Segment) Verify(object []byte) error {
	header, body := s.appendHeader(nil), len(object)-checksumSize
	switch {
	case int64(len(object)) != s.Size || body < len(header):
		return fmt.Errorf("it has %d bytes, and should have %d", len(object), s.Size)
	case crc32.Checksum(object[:body], castagnoli) != s.Checksum || binary.BigEndian.Uint32(object[body:]) != s.Checksum:
		return errors.New("its checksum is wrong")
	case !bytes.HasPrefix(object, header):
		return fmt.Errorf("it is another segment, or not of version %d", segmentVersion)
	}
	return nil
}

// Pack makes an object of the stored entries from from on, up to end. It has at most
// maxBytes, unless its first block alone has more. It waits for the disk.
func (r *Reader) Pack(ctx context.Context, from, end entry.Position, maxBytes int) (Segment, []byte, error) {
	s, next := Segment{Topic: r.topic, First: from, Nonce: rand.Uint64()}, from
	object := s.appendHeader(nil)
	err := r.localBlocks(ctx, from, end, func(block []entry.Entry, size int) bool {
		run := clip(block, from, end)
		if run[0].Position != next || next > from && len(object)+blockHeaderSize+size+checksumSize > maxBytes {
			return false
		}
		next += entry.Position(len(run))
		start := len(object) + blockHeaderSize
		object = appendBlock(key(object).uint64(uint64(next-1)).uint32(0), run)
		binary.BigEndian.PutUint32(object[start-4:], uint32(len(object)-start))
		return true
	})
	if err == nil && next == from {
		err = fmt.Errorf("entry %d of topic %d is missing from the journal", from, r.topic.Incarnation)
	}
	if err != nil {
		return Segment{}, nil, err
	}
	s.Last = next - 1
	s.appendHeader(object[:0])
	s.Checksum = crc32.Checksum(object, castagnoli)
	object = key(object).uint32(s.Checksum)
	s.Size = int64(len(object))
	return s, object, nil
}

// unpack visits the blocks of a verified object that hold the positions from from
// up to end, and reports whether visit wants more.
func (s Segment) unpack(object []byte, from, end entry.Position, visit func(block []entry.Entry, size int) bool) (more bool, err error) {
	rest, next := object[len(s.appendHeader(nil)):len(object)-checksumSize], s.First
	for len(rest) >= blockHeaderSize && next < end {
		last := entry.Position(binary.BigEndian.Uint64(rest))
		value, after, ok := cutField(rest[8:])
		if !ok || last < next || last > s.Last {
			return false, errBadBlock
		}
		if last >= from {
			// A copy, since a block in the cache would keep the whole object in memory.
			block, err := decodeBlock(bytes.Clone(value), last)
			if err != nil || block[0].Position != next {
				return false, errBadBlock
			}
			if !visit(block, len(value)) {
				return false, nil
			}
		}
		rest, next = after, last+1
	}
	if next < end && next <= s.Last {
		return false, errBadBlock
	}
	return true, nil
}
