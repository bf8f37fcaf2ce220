package persistence

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/names"
)

// A Reader reads one topic's entries and its index of delays. Any goroutine may
// use it. Pebble shows a write before it is durable, so callers name the end of
// what they know to be.
type Reader struct {
	store *Store
	topic names.Key
	// Each reader has a cache of its own, since a topic that is rebuilt after a
	// failed write may give the same positions to other entries.
	cacheID uint64
}

// Reader returns a reader of the topic, with nothing cached.
func (j *Journal) Reader(topic names.Key) *Reader {
	return &Reader{store: j.store, topic: topic, cacheID: j.store.cache.newID()}
}

// Remember caches durable entries of consecutive positions.
func (r *Reader) Remember(entries []entry.Entry) {
	if len(entries) > 0 {
		r.store.cache.add(r.cacheID, entries)
	}
}

// Cached returns consecutive entries from the one at from, or nil if that one
// is not in memory. It does not wait.
func (r *Reader) Cached(from entry.Position) []entry.Entry {
	return r.store.cache.get(r.cacheID, from)
}

// Read returns the consecutive stored entries from from up to end, stopping
// after about maxBytes, and caches their blocks. If from has been trimmed, they
// begin later. It waits for the disk.
func (r *Reader) Read(ctx context.Context, from, end entry.Position, maxBytes int) ([]entry.Entry, error) {
	var entries []entry.Entry
	err := r.runs(ctx, from, end, func(run, block []entry.Entry, size int) bool {
		// A part of a block would keep all of it in memory, uncounted.
		if block[len(block)-1].Position < end {
			r.store.cache.addRead(r.cacheID, block)
		}
		entries = append(entries, run...)
		maxBytes -= size
		return maxBytes > 0
	})
	return entries, err
}

// Search returns the first position from from up to end whose entry was
// published at or after the given time, or else end. It waits for the disk.
func (r *Reader) Search(ctx context.Context, from, end entry.Position, publishTime int64) (entry.Position, error) {
	found := end
	err := r.runs(ctx, from, end, func(run, _ []entry.Entry, _ int) bool {
		for _, e := range run {
			if e.PublishTime >= publishTime {
				found = e.Position
				return false
			}
		}
		return true
	})
	return found, err
}

// clip returns a block's entries from from up to end. It must have some.
func clip(block []entry.Entry, from, end entry.Position) []entry.Entry {
	first := block[0].Position
	return block[max(from, first)-first : min(end-first, entry.Position(len(block)))]
}

// localBlocks visits the blocks on the disk that hold the positions from from up to end.
func (r *Reader) localBlocks(ctx context.Context, from, end entry.Position, visit func(block []entry.Entry, size int) (more bool)) error {
	if from >= end {
		return nil
	}
	if err := r.store.reads.Acquire(ctx, 1); err != nil {
		return err
	}
	defer r.store.reads.Release(1)
	next, started := from, false
	err := r.store.scan(blockKey(r.topic, from), topicEnd(spaceEntries, r.topic), func(k, value []byte) error {
		last := entry.Position(binary.BigEndian.Uint64(k[topicKeySize:]))
		block, err := decodeBlock(bytes.Clone(value), last)
		if err != nil {
			return err
		}
		first := block[0].Position
		if started && first != next {
			return fmt.Errorf("entry %d is missing", next)
		}
		next, started = last+1, true
		if first >= end || !visit(block, len(value)) || next >= end {
			return errEnough
		}
		return ctx.Err()
	})
	if err != nil {
		return fmt.Errorf("read topic %d from position %d: %w", r.topic.Incarnation, from, err)
	}
	return nil
}

// A Delay is a row of the index of delayed entries, which is in this order.
type Delay struct {
	Due      int64 // Unix milliseconds
	Position entry.Position
}

func delayKey(topic names.Key, d Delay) key {
	return topicKey(spaceDelays, topic).uint64(uint64(d.Due)).uint64(uint64(d.Position))
}

// Delays returns up to limit rows from from on that are due by now, and when
// the row after them is due, or 0 if there is none. Rows can outlive their
// entries. It waits for the disk.
func (r *Reader) Delays(from Delay, now int64, limit int) (due []Delay, next int64, err error) {
	err = r.store.scan(delayKey(r.topic, from), topicEnd(spaceDelays, r.topic), func(k, _ []byte) error {
		d := Delay{
			Due:      int64(binary.BigEndian.Uint64(k[topicKeySize:])),
			Position: entry.Position(binary.BigEndian.Uint64(k[topicKeySize+8:])),
		}
		if d.Due > now || len(due) == limit {
			next = d.Due
			return errEnough
		}
		due = append(due, d)
		return nil
	})
	return due, next, err
}
