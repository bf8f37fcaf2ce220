package wire

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/wire/pb"
)

func TestACommandCannotListMoreThanTheLimit(t *testing.T) {
	read := func(command *pb.Command) error {
		_, err := NewReader(bytes.NewReader(AppendCommand(nil, command)), 5<<20).Next()
		return err
	}
	ack := func(ids int) *pb.Command {
		return &pb.Command{Body: &pb.Command_Ack{Ack: &pb.Ack{Ids: slices.Repeat([]*pb.Target{{Ledger: 1}}, ids)}}}
	}
	require.NoError(t, read(ack(maxListed-1)))
	require.ErrorContains(t, read(ack(maxListed+1)), "lists more than")
	require.ErrorContains(t, read(&pb.Command{Body: &pb.Command_Subscribe{Subscribe: &pb.Subscribe{
		KeySharing: &pb.KeySharing{Ranges: slices.Repeat([]*pb.HashRange{{}}, maxListed+1)},
	}}}), "lists more than")
}

// FuzzDecompress checks that a payload unpacks to the size that it claims, or not at all.
func FuzzDecompress(f *testing.F) {
	for codec := range pb.Compression_name {
		f.Add(codec, uint16(1), []byte{1, 0, 'x'})
	}
	f.Fuzz(func(t *testing.T, codec int32, size uint16, payload []byte) {
		plain, err := Decompress(payload, &pb.Metadata{Compression: pb.Compression(codec), UncompressedSize: uint32(size)})
		if err == nil && pb.Compression(codec) != pb.Compression_COMPRESSION_NONE {
			require.Len(t, plain, int(size))
		}
	})
}
