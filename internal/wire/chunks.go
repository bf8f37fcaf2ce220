package wire

import (
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/geminga-mq/geminga/internal/wire/pb"
)

// fieldChunkedSize is the size of all a message's chunks together.
const fieldChunkedSize = 28

// sizeChunk gives a message's last chunk the uncompressed size that the C++ client leaves
// out when it does not compress. Without one, the Go client takes that chunk for the whole.
func sizeChunk(data, metadata []byte, m *pb.Metadata) ([]byte, error) {
	if m.ChunkIndex != m.ChunkCount-1 || m.UncompressedSize > 0 || m.Compression != pb.Compression_COMPRESSION_NONE {
		return data, nil
	}
	var total int32
	err := eachField(metadata, func(number protowire.Number, kind protowire.Type, field []byte) {
		if number == fieldChunkedSize && kind == protowire.VarintType {
			_, _, tag := protowire.ConsumeTag(field)
			n, _ := protowire.ConsumeVarint(field[tag:])
			total = int32(n)
		}
	})
	if err != nil || total <= 0 {
		return data, err
	}
	return appendEdited(nil, data, appendNumber(nil, fieldUncompressedSize, uint64(total)), fieldUncompressedSize)
}
