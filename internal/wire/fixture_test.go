package wire

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/geminga-mq/geminga/internal/wire/pb"
)

const testMaxFrame = 4 << 20

// marshal uses the reflective encoder, which shares no code with the package.
func marshal(m proto.Message) []byte {
	data, err := proto.Marshal(m)
	if err != nil {
		panic(err)
	}
	return data
}

func sized(parts ...[]byte) []byte {
	data := slices.Concat(parts...)
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(data))), data...)
}

func frameOf(command, data []byte) []byte { return sized(sized(command), data) }

// unsealed is an entry without its magic and checksum.
func unsealed(m *pb.Metadata, payload []byte) []byte { return append(sized(marshal(m)), payload...) }

func sendFrame(send *pb.Send, data []byte) []byte {
	return frameOf(marshal(&pb.Command{Type: typeSend, Body: &pb.Command_Send{Send: send}}), data)
}

// readAll returns the frames of source, and the error that ends them.
func readAll(source io.Reader) (frames []Frame, err error) {
	for r := NewReader(source, testMaxFrame); ; {
		frame, err := r.Next()
		if err != nil {
			return frames, err
		}
		frames = append(frames, frame)
	}
}

func readOne(t *testing.T, stream []byte) Frame {
	t.Helper()
	frames, err := readAll(bytes.NewReader(stream))
	require.ErrorIs(t, err, io.EOF)
	require.Len(t, frames, 1)
	return frames[0]
}

func requireSameFrames(t require.TestingT, want, got []Frame) {
	require.Equal(t, len(want), len(got))
	for i := range want {
		require.True(t, proto.Equal(want[i].Command, got[i].Command), "frame %d", i)
		require.Equal(t, want[i].Send, got[i].Send, "frame %d", i)
		require.Equal(t, want[i].Size, got[i].Size, "frame %d", i)
	}
}
