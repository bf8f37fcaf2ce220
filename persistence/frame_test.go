package persistence

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/geminga-mq/geminga/internal/entry"
)

func sampleFrame() Frame {
	var b builder
	b.reset()
	b.set(key("a"), []byte("value"))
	b.delete(key("b"))
	b.deleteRange(key("c"), key("d"))
	return b.seal()
}

// rebuild decodes a frame and encodes it again.
func rebuild(f Frame) (Frame, error) {
	var b builder
	b.reset()
	err := f.each(func(kind opKind, k, value []byte) error {
		b.op(kind, k, value)
		return nil
	})
	return b.seal(), err
}

func TestFrameWithAFlippedBitOrALostEndIsRefused(t *testing.T) {
	frame := sampleFrame()
	for i := range frame {
		_, err := rebuild(frame[:i])
		require.Error(t, err, "cut at byte %d", i)
		for bit := range 8 {
			flipped := slices.Clone(frame)
			flipped[i] ^= 1 << bit
			_, err := rebuild(flipped)
			require.Error(t, err, "bit %d of byte %d", bit, i)
		}
	}
}

func TestWriteSizeIsAnUpperBound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := Write{
			TrimBefore:       entry.Position(rapid.IntRange(0, 1).Draw(t, "trim")),
			TrimDelaysBefore: rapid.Int64Range(0, 1).Draw(t, "trim delays"),
			Event:            rapid.SampledFrom([][]byte{nil, {}, filled(500, 1)}).Draw(t, "event"),
			Entries:          rapid.SliceOfN(rapid.Make[entry.Entry](), 0, 2).Draw(t, "entries"),
			EraseStreams:     rapid.SliceOfN(rapid.Uint64(), 0, 2).Draw(t, "streams"),
			Due:              rapid.SampledFrom([]*time.Time{nil, {}, new(time.UnixMilli(1))}).Draw(t, "due"),
		}
		var b builder

		w.encode(&b, stream, 0)

		require.LessOrEqual(t, len(b.buf), w.size())
	})
}

func FuzzFrame(f *testing.F) {
	ops := []byte(sampleFrame()[frameHeaderSize:])
	f.Add(ops)
	f.Add(ops[:len(ops)-1])
	f.Add([]byte{byte(opSet), 0xff, 0xff, 0xff, 0xff})
	f.Fuzz(func(t *testing.T, ops []byte) {
		// With a right checksum, the fuzzer reaches the operations.
		var b builder
		b.reset()
		b.buf = append(b.buf, ops...)
		frame := b.seal()

		again, err := rebuild(frame)

		require.Equal(t, err == nil, slices.Equal(frame, again), "error: %v", err)
	})
}
