package persistence

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
)

// A Frame is what a bundle commits at once: a version byte, a CRC32C of the
// rest, and storage operations. Applying it needs no broker logic.
//
// An operation is its kind, then a key and a value, each after its length as a
// 32-bit number.
type Frame []byte

const (
	frameVersion    = 1
	frameHeaderSize = 1 + 4
	opOverhead      = 1 + 4 + 4
)

type opKind byte

const (
	opSet opKind = 1 + iota
	opDelete
	opDeleteRange // the value is the key that ends the range
)

var (
	castagnoli   = crc32.MakeTable(crc32.Castagnoli)
	errFrameTorn = errors.New("frame: an operation runs past its end")
)

// each checks the frame and visits its operations.
func (f Frame) each(visit func(kind opKind, key, value []byte) error) error {
	if len(f) < frameHeaderSize || f[0] != frameVersion {
		return fmt.Errorf("frame: not of version %d", frameVersion)
	}
	ops := f[frameHeaderSize:]
	if crc32.Checksum(ops, castagnoli) != binary.BigEndian.Uint32(f[1:]) {
		return errors.New("frame: bad checksum")
	}
	for len(ops) > 0 {
		kind := opKind(ops[0])
		if kind < opSet || kind > opDeleteRange {
			return fmt.Errorf("frame: unknown operation %d", kind)
		}
		key, rest, okKey := cutField(ops[1:])
		value, rest, okValue := cutField(rest)
		if !okKey || !okValue {
			return errFrameTorn
		}
		if err := visit(kind, key, value); err != nil {
			return err
		}
		ops = rest
	}
	return nil
}

func cutField(b []byte) (field, rest []byte, ok bool) {
	if len(b) < 4 || uint64(binary.BigEndian.Uint32(b)) > uint64(len(b)-4) {
		return nil, nil, false
	}
	end := 4 + int(binary.BigEndian.Uint32(b))
	return b[4:end], b[end:], true
}

// A builder assembles a frame.
type builder struct{ buf []byte }

func (b *builder) reset() { b.buf = append(b.buf[:0], frameVersion, 0, 0, 0, 0) }

func (b *builder) set(k key, value []byte) { b.op(opSet, k, value) }
func (b *builder) delete(k key)            { b.op(opDelete, k, nil) }
func (b *builder) deleteRange(lo, hi key)  { b.op(opDeleteRange, lo, hi) }

func (b *builder) op(kind opKind, k key, value []byte) {
	b.opWith(kind, k, func(buf []byte) []byte { return append(buf, value...) })
}

// opWith lets a large value be encoded in place.
func (b *builder) opWith(kind opKind, k key, appendValue func([]byte) []byte) {
	b.buf = binary.BigEndian.AppendUint32(append(b.buf, byte(kind)), uint32(len(k)))
	b.buf = append(append(b.buf, k...), 0, 0, 0, 0)
	start := len(b.buf)
	b.buf = appendValue(b.buf)
	binary.BigEndian.PutUint32(b.buf[start-4:], uint32(len(b.buf)-start))
}

func (b *builder) seal() Frame {
	binary.BigEndian.PutUint32(b.buf[1:], crc32.Checksum(b.buf[frameHeaderSize:], castagnoli))
	return b.buf
}
