package wire

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/geminga-mq/geminga/internal/wire/pb"
)

// A choppy reader returns at most the next of its sizes, round and round.
type choppy struct {
	source io.Reader
	sizes  []int
	turn   int
}

func (c *choppy) Read(p []byte) (int, error) {
	c.turn++
	return c.source.Read(p[:min(len(p), c.sizes[c.turn%len(c.sizes)])])
}

func TestAnySplitGivesTheSameFrames(t *testing.T) {
	t.Parallel()
	noise := make([]byte, 2*firstAllocation)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	sizes := rapid.OneOf(rapid.IntRange(0, 100), rapid.IntRange(minBuffer-50, minBuffer+50), rapid.IntRange(0, len(noise)))
	rapid.Check(t, func(tt *rapid.T) {
		var stream []byte
		var want []Frame
		for i, size := range rapid.SliceOfN(sizes, 1, 12).Draw(tt, "frames") {
			frame := sendFrame(&pb.Send{Sequence: int64(i)}, Seal(unsealed(&pb.Metadata{}, noise[:size])))
			if rapid.Bool().Draw(tt, "lookup") {
				frame = AppendCommand(nil, &pb.Command{Body: &pb.Command_Lookup{Lookup: &pb.Lookup{Topic: strings.Repeat(string(rune('a'+i)), size)}}})
			}
			stream, want = append(stream, frame...), append(want, readOne(t, frame))
		}
		reads := rapid.SliceOfN(rapid.IntRange(1, 2*maxBuffer), 1, 5).Draw(tt, "reads")
		got, err := readAll(&choppy{source: bytes.NewReader(stream), sizes: append(reads, minBuffer)})
		require.ErrorIs(tt, err, io.EOF)
		requireSameFrames(tt, want, got)
	})
}

func TestReadyMeansAWholeFrame(t *testing.T) {
	t.Parallel()
	ping := frameOf(marshal(&pb.Command{Type: typePing}), nil)
	for buffered := range len(ping) + 1 {
		r := NewReader(bytes.NewReader(slices.Concat(ping, ping[:buffered])), testMaxFrame)
		frame, err := r.Next()
		require.NoError(t, err)
		require.NotNil(t, frame.Command.GetPing(), "a ping needs no body")
		require.Equal(t, buffered == len(ping), r.Ready())
	}
}

func TestAFrameThatIsCutShortIsNotMalformed(t *testing.T) {
	t.Parallel()
	frame := sendFrame(&pb.Send{Producer: 1}, Seal(unsealed(&pb.Metadata{}, []byte("payload"))))
	for size := range len(frame) {
		frames, err := readAll(bytes.NewReader(frame[:size]))
		require.Empty(t, frames)
		require.True(t, errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF), "%d bytes: %v", size, err)
	}
}

func TestTheLimitIsExact(t *testing.T) {
	t.Parallel()
	frame := sendFrame(&pb.Send{}, Seal(unsealed(&pb.Metadata{}, make([]byte, 100))))
	_, err := NewReader(bytes.NewReader(frame), len(frame)-4).Next()
	require.NoError(t, err)
	_, err = NewReader(bytes.NewReader(frame[:4]), len(frame)-5).Next()
	require.ErrorIs(t, err, ErrMalformed, "the size alone is enough to refuse it")
}

func malformedFrames() map[string][]byte {
	flow := &pb.Command_Flow{Flow: &pb.Flow{Permits: 1}}
	withMetadata := func(m *pb.Metadata) []byte { return sendFrame(&pb.Send{}, Seal(unsealed(m, nil))) }
	return map[string][]byte{
		"HTTP":                    []byte("GET / HTTP/1.1\r\n\r\n"),
		"empty frame":             sized(),
		"empty command":           frameOf(nil, nil),
		"command past the frame":  sized([]byte{0, 0, 0, 9, 1}),
		"no protobuf":             frameOf([]byte{0xff, 0xff}, nil),
		"no body":                 frameOf(marshal(&pb.Command{Type: 11}), nil),
		"another type's body":     frameOf(marshal(&pb.Command{Type: 10, Body: flow}), nil),
		"two bodies":              frameOf(append(marshal(&pb.Command{Type: 11, Body: flow}), 0x52, 0), nil),
		"damaged body":            frameOf([]byte{8, 11, 0x5a, 1, 0xff}, nil),
		"damaged send":            frameOf([]byte{8, 6, 0x32, 1, 0xff}, nil),
		"unknown type":            frameOf([]byte{8, 99, 0x9a, 6, 0}, nil),
		"bytes after a command":   frameOf(marshal(&pb.Command{Type: 11, Body: flow}), []byte{0}),
		"send without an entry":   sendFrame(&pb.Send{}, nil),
		"metadata past the entry": sendFrame(&pb.Send{}, Seal([]byte{0, 0, 0, 1})),
		"damaged metadata":        sendFrame(&pb.Send{}, Seal(sized([]byte{0xff}))),
		"mistyped metadata":       sendFrame(&pb.Send{}, Seal(sized([]byte{0x1a, 0}))),
		"empty batch":             withMetadata(&pb.Metadata{BatchSize: new(int32(0))}),
		"huge batch":              withMetadata(&pb.Metadata{BatchSize: new(int32(1 << 30))}),
	}
}

func TestMalformedFrames(t *testing.T) {
	t.Parallel()
	for name, stream := range malformedFrames() {
		frames, err := readAll(bytes.NewReader(stream))
		require.Empty(t, frames, name)
		require.ErrorIs(t, err, ErrMalformed, name)
	}
}

func FuzzReader(f *testing.F) {
	for _, stream := range malformedFrames() {
		f.Add(stream)
	}
	for _, command := range everyCommand() {
		f.Add(AppendCommand(nil, command))
	}
	var full pb.Metadata
	populate(full.ProtoReflect())
	full.BatchSize = new(int32(2))
	body := unsealed(&full, []byte("payload"))
	f.Add(slices.Concat(sendFrame(&pb.Send{}, body), sendFrame(&pb.Send{}, Seal(body))))

	f.Fuzz(func(t *testing.T, stream []byte) {
		whole, err := readAll(bytes.NewReader(stream))
		byByte, errByByte := readAll(iotest.OneByteReader(bytes.NewReader(stream)))
		requireSameFrames(t, whole, byByte)
		require.Equal(t, errors.Is(err, ErrMalformed), errors.Is(errByByte, ErrMalformed))
		for _, frame := range whole {
			if s := frame.Send; frame.Command == nil && s.Refusal == nil {
				require.Equal(t, Seal(s.Data[checksumPrefix:]), s.Data)
				require.Positive(t, s.Messages)
				var m pb.Metadata
				if _, err := Open(s.Data, &m); err == nil {
					require.Equal(t, keyHash(&m), s.KeyHash)
					require.Equal(t, m.PublishTime, s.PublishTime)
				}
			}
		}
	})
}
