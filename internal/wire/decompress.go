package wire

import (
	"bytes"
	"compress/zlib"
	"io"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/wire/pb"
)

// MaxDecompressed is the largest payload that the node itself will unpack.
const MaxDecompressed = 64 << 20

// Decompress unpacks a payload as its metadata says. Delivery never needs it.
func Decompress(payload []byte, m *pb.Metadata) ([]byte, error) {
	if m.Compression == pb.Compression_COMPRESSION_NONE {
		return payload, nil
	}
	if m.UncompressedSize > MaxDecompressed {
		return nil, fault.New(fault.Unsupported,
			"the payload unpacks to %d bytes, and the limit is %d; read it with a client", m.UncompressedSize, MaxDecompressed)
	}
	plain := make([]byte, m.UncompressedSize)
	n, err := unpack(m.Compression, payload, plain)
	if err != nil || n != len(plain) {
		return nil, fault.New(fault.Unsupported, "the payload is not %d bytes in %s, as its producer claims", len(plain), m.Compression)
	}
	return plain, nil
}

func unpack(codec pb.Compression, payload, plain []byte) (int, error) {
	switch codec {
	case pb.Compression_COMPRESSION_LZ4:
		return lz4.UncompressBlock(payload, plain)
	case pb.Compression_COMPRESSION_ZLIB:
		r, err := zlib.NewReader(bytes.NewReader(payload))
		if err != nil {
			return 0, err
		}
		return readCounting(r, plain)
	case pb.Compression_COMPRESSION_ZSTD:
		r, err := zstd.NewReader(bytes.NewReader(payload), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(MaxDecompressed))
		if err != nil {
			return 0, err
		}
		defer r.Close()
		return readCounting(r, plain)
	case pb.Compression_COMPRESSION_SNAPPY:
		if n, err := snappy.DecodedLen(payload); err != nil || n != len(plain) {
			return n, err
		}
		decoded, err := snappy.Decode(plain, payload)
		return copy(plain, decoded), err
	}
	return 0, fault.Unsupported
}

// readCounting fills plain, and counts one byte more if r has any left. The
// stream need not end well: the Java client leaves zlib's trailer out.
func readCounting(r io.Reader, plain []byte) (int, error) {
	n, err := io.ReadFull(r, plain)
	surplus, _ := io.ReadFull(r, make([]byte, 1))
	return n + surplus, err
}
