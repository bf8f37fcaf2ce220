package persistence

import (
	"encoding/binary"
	"errors"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/names"
)

// A block is one Pebble value that holds consecutive entries, since Pebble's
// cost is mostly per key. It is keyed by its last position, so a seek to any
// position lands on the block that holds it.
//
// Each entry is a flag byte, then varints: messages, publish time, key hash,
// due time if delayed, the three chunk fields if a chunk, and the data's length.
// The data follows.
const (
	maxBlockSize     = 64 << 10 // unless a single entry is larger
	maxEntryOverhead = 1 + 8*binary.MaxVarintLen64
)

const (
	flagBatch = 1 << iota
	flagDelayed
	flagChunk
	flagEnd
)

var errBadBlock = errors.New("a block of entries is damaged")

func blockKey(topic names.Key, last entry.Position) key {
	return topicKey(spaceEntries, topic).uint64(uint64(last))
}

func cutBlock(entries []entry.Entry) (block, rest []entry.Entry) {
	n, size := 1, len(entries[0].Data)
	for ; n < len(entries); n++ {
		if size += len(entries[n].Data); size > maxBlockSize {
			break
		}
	}
	return entries[:n], entries[n:]
}

func appendBlock(buf []byte, block []entry.Entry) []byte {
	for i := range block {
		e := &block[i]
		flagsAt := len(buf)
		buf = appendVarints(append(buf, 0), int64(e.Messages), e.PublishTime, int64(e.KeyHash))
		if e.Batch {
			buf[flagsAt] |= flagBatch
		}
		if e.DeliverAt != 0 {
			buf[flagsAt] |= flagDelayed
			buf = appendVarints(buf, e.DeliverAt)
		}
		if e.Chunk != (entry.Chunk{}) {
			buf[flagsAt] |= flagChunk
			buf = appendVarints(buf, int64(e.Chunk.Message), int64(e.Chunk.Index), int64(e.Chunk.Count))
		}
		buf = append(appendVarints(buf, int64(len(e.Data))), e.Data...)
	}
	return buf
}

func appendVarints(buf []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		buf = binary.AppendVarint(buf, n)
	}
	return buf
}

// decodeBlock returns a block's entries, which point into value.
func decodeBlock(value []byte, last entry.Position) ([]entry.Entry, error) {
	var block []entry.Entry
	ok := len(value) > 0
	varint := func() int64 {
		n, size := binary.Varint(value)
		if ok = ok && size > 0; ok {
			value = value[size:]
		}
		return n
	}
	for ok && len(value) > 0 {
		flags := value[0]
		value = value[1:]
		h := entry.Header{Messages: int32(varint()), PublishTime: varint(), KeyHash: uint32(varint()), Batch: flags&flagBatch != 0}
		if flags&flagDelayed != 0 {
			h.DeliverAt = varint()
		}
		if flags&flagChunk != 0 {
			h.Chunk = entry.Chunk{Message: uint64(varint()), Index: int32(varint()), Count: int32(varint())}
		}
		size := varint()
		if ok = ok && flags < flagEnd && size >= 0 && size <= int64(len(value)); ok {
			block = append(block, entry.Entry{Header: h, Data: value[:size:size]})
			value = value[size:]
		}
	}
	if !ok || uint64(len(block)-1) > uint64(last) {
		return nil, errBadBlock
	}
	for i := range block {
		block[i].Position = last - entry.Position(len(block)-1-i)
	}
	return block, nil
}
