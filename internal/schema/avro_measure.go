package schema

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/hamba/avro/v2"
)

// A payload may hold freeValues, and valuesPerByte more for each of its bytes. Only
// nulls and records take none.
const (
	freeValues    = 1 << 16
	valuesPerByte = 16
)

var (
	errCrowded  = fmt.Errorf("the payload has more than %d values for each byte, or nests deeper than %d levels", valuesPerByte, maxValueDepth)
	errBadBlock = errors.New("a block of the payload has a wrong count or size")
)

// measure refuses a payload that would have the library run out of memory or stack,
// which no one can recover from. It allocates by the counts that it reads, unchecked.
func measure(s avro.Schema, payload []byte) error {
	g := gauge{rest: payload, budget: freeValues + valuesPerByte*len(payload)}
	g.pass(s, 0)
	return g.err
}

// A gauge passes over a payload. Its first error sticks.
type gauge struct {
	rest   []byte
	budget int
	err    error
}

func (g *gauge) require(holds bool, otherwise error) bool {
	if !holds && g.err == nil {
		g.err = otherwise
	}
	return g.err == nil
}

func (g *gauge) pass(s avro.Schema, depth int) {
	if g.budget--; !g.require(g.budget >= 0 && depth <= maxValueDepth, errCrowded) {
		return
	}
	switch s = deref(s); s.Type() {
	case avro.Record:
		for _, field := range s.(*avro.RecordSchema).Fields() {
			g.pass(field.Type(), depth+1)
		}
	case avro.Array:
		g.blocks(false, s.(*avro.ArraySchema).Items(), depth+1)
	case avro.Map:
		g.blocks(true, s.(*avro.MapSchema).Values(), depth+1)
	case avro.Union:
		if i, branches := g.long(), s.(*avro.UnionSchema).Types(); g.require(i >= 0 && i < int64(len(branches)), errOutOfRange) {
			g.pass(branches[i], depth+1)
		}
	case avro.Fixed:
		g.skip(int64(s.(*avro.FixedSchema).Size()))
	case avro.String, avro.Bytes:
		g.skip(g.long())
	case avro.Int, avro.Long, avro.Enum:
		g.long()
	case avro.Boolean:
		g.skip(1)
	case avro.Float:
		g.skip(4)
	case avro.Double:
		g.skip(8)
	}
}

// blocks checks a block's size too, since the library may skip by that.
func (g *gauge) blocks(keyed bool, item avro.Schema, depth int) {
	for count := g.long(); count != 0 && g.err == nil; count = g.long() {
		sized, size := count < 0, int64(0)
		if sized {
			count, size = -count, g.long()
		}
		before := len(g.rest)
		for ; count != 0 && g.err == nil; count-- {
			if keyed {
				g.skip(g.long())
			}
			g.pass(item, depth)
		}
		g.require(!sized || size == int64(before-len(g.rest)), errBadBlock)
	}
}

func (g *gauge) long() int64 {
	n, size := binary.Varint(g.rest)
	if g.require(size > 0, io.ErrUnexpectedEOF) {
		g.rest = g.rest[size:]
	}
	return n
}

func (g *gauge) skip(n int64) {
	if g.require(n >= 0 && n <= int64(len(g.rest)), io.ErrUnexpectedEOF) {
		g.rest = g.rest[n:]
	}
}
