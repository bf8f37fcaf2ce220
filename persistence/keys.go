package persistence

import (
	"encoding/binary"
	"math"

	"github.com/geminga-mq/geminga/internal/names"
)

// A space is a key's first byte. Namespace id and topic hash follow, so that a
// bundle is one range in each space. Numbers are big-endian, and so in order.
type space byte

const (
	spaceBundles  space = 1 + iota // (namespace, lowest hash): the bundle's mark
	spaceDue                       // (topic): when it next needs housekeeping
	spaceState                     // (topic, stream, tag, ...): events and snapshots
	spaceDelays                    // (topic, due time, position): nothing
	spaceEntries                   // (topic, last position): a block of entries
	spaceRows                      // (topic, a key of its own choice): a row
	spaceSegments                  // (topic, last position): where a run of entries is archived
	spaceEnd

	// spaceCopies is this node's own, so frames and copies leave it out.
	spaceCopies space = 0x80 // (bundle's number): how much of its log is here
)

// Tags of a stream's keys.
const (
	tagHead  = 1 + iota // the snapshot, or how many parts it has
	tagPart             // (sequence, index): a part of a large snapshot
	tagEvent            // (sequence)
)

const (
	topicKeySize = 1 + 4 + 4 + 8
	maxKeySize   = topicKeySize + 8 + 1 + 8 + 8
)

// A Stream is one actor's events and snapshots.
type Stream struct {
	Topic names.Key
	// ID is 0 for the topic's own stream.
	ID uint64
}

// A key's methods extend it in place: build each key from the start.
type key []byte

func (k key) byte(b byte) key     { return append(k, b) }
func (k key) uint32(n uint32) key { return binary.BigEndian.AppendUint32(k, n) }
func (k key) uint64(n uint64) key { return binary.BigEndian.AppendUint64(k, n) }

// end returns the first key after all that begin with k. It cannot overflow,
// since no space is 0xff.
func (k key) end() key {
	for i := len(k) - 1; ; i-- {
		if k[i]++; k[i] != 0 {
			return k
		}
	}
}

func hashKey(s space, namespace, hash uint32) key {
	return make(key, 0, maxKeySize).byte(byte(s)).uint32(namespace).uint32(hash)
}

func topicKey(s space, t names.Key) key {
	return hashKey(s, t.Namespace, t.Hash).uint64(t.Incarnation)
}

// topicEnd returns the first key after all of t's in a space.
func topicEnd(s space, t names.Key) key { return topicKey(s, t).end() }

func parseTopicKey(k []byte) names.Key {
	return names.Key{
		Namespace:   binary.BigEndian.Uint32(k[1:]),
		Hash:        binary.BigEndian.Uint32(k[5:]),
		Incarnation: binary.BigEndian.Uint64(k[9:]),
	}
}

func bundleSpan(s space, b names.Bundle) (lo, hi key) {
	lo = hashKey(s, b.Namespace, b.Range.Lo)
	if b.Range.Hi == math.MaxUint32 {
		return lo, hashKey(s, b.Namespace, b.Range.Hi).end()
	}
	return lo, hashKey(s, b.Namespace, b.Range.Hi)
}

func (s Stream) key() key                { return topicKey(spaceState, s.Topic).uint64(s.ID) }
func (s Stream) headKey() key            { return s.key().byte(tagHead) }
func (s Stream) partsKey(seq uint64) key { return s.key().byte(tagPart).uint64(seq) }
func (s Stream) eventKey(seq uint64) key { return s.key().byte(tagEvent).uint64(seq) }

// end returns the first key after all of the stream's.
func (s Stream) end() key { return s.key().end() }
