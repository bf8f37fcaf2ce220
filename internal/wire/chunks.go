package wire

import "github.com/geminga-mq/geminga/internal/wire/pb"

// sizeChunk gives a message's last chunk the uncompressed size that the C++ client leaves
// out when it does not compress. Without one, the Go client takes that chunk for the whole.
func sizeChunk(data, metadata []byte, m *pb.Metadata) ([]byte, error) {
	if m.ChunkIndex != m.ChunkCount-1 || m.UncompressedSize > 0 || m.Compression != pb.Compression_COMPRESSION_NONE {
		return data, nil
	}
	var total int32
	err := EachField(metadata, func(f Field) {
		if n, ok := f.Varint(); ok && f.Number == fieldChunkedSize {
			total = int32(n)
		}
	})
	if err != nil || total <= 0 {
		return data, err
	}
	return appendEdited(nil, data, AppendNumber(nil, FieldUncompressedSize, uint64(total)), FieldUncompressedSize)
}
