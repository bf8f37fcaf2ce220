package wire

import (
	"bytes"
	"compress/zlib"
	"testing"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/wire/pb"
)

type packed struct {
	codec pb.Compression
	data  []byte
}

func packEveryWay(t *testing.T, plain []byte) map[string]packed {
	block := make([]byte, lz4.CompressBlockBound(len(plain)))
	n, err := lz4.CompressBlock(plain, block, nil)
	require.NoError(t, err)

	var deflated bytes.Buffer
	deflater := zlib.NewWriter(&deflated)
	_, err = deflater.Write(plain)
	require.NoError(t, err)
	require.NoError(t, deflater.Flush())
	flushed := bytes.Clone(deflated.Bytes())
	require.NoError(t, deflater.Close())

	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	require.NoError(t, err)
	return map[string]packed{
		"lz4":  {pb.Compression_COMPRESSION_LZ4, block[:n]},
		"zlib": {pb.Compression_COMPRESSION_ZLIB, deflated.Bytes()},
		// The Java client flushes its stream and never ends it.
		"zlib without an end": {pb.Compression_COMPRESSION_ZLIB, flushed},
		"zstd":                {pb.Compression_COMPRESSION_ZSTD, encoder.EncodeAll(plain, nil)},
		"snappy":              {pb.Compression_COMPRESSION_SNAPPY, snappy.Encode(nil, plain)},
	}
}

func TestEveryCodecUnpacks(t *testing.T) {
	t.Parallel()
	for _, plain := range [][]byte{{}, []byte("x"), bytes.Repeat([]byte("pulsar "), 20_000)} {
		all := packEveryWay(t, plain)
		all["none"] = packed{pb.Compression_COMPRESSION_NONE, plain}
		for name, p := range all {
			got, err := Decompress(p.data, &pb.Metadata{Compression: p.codec, UncompressedSize: uint32(len(plain))})
			require.NoError(t, err, name)
			require.Equal(t, plain, got, name)
		}
	}
}

func TestAPayloadThatIsNotAsClaimedIsRefused(t *testing.T) {
	t.Parallel()
	const size = 7000
	for name, p := range packEveryWay(t, bytes.Repeat([]byte("pulsar "), size/7)) {
		for _, claim := range []uint32{size - 1, size + 1, MaxDecompressed + 1} {
			_, err := Decompress(p.data, &pb.Metadata{Compression: p.codec, UncompressedSize: claim})
			require.ErrorIs(t, err, fault.Unsupported, "%s, said to be %d bytes", name, claim)
		}
		_, err := Decompress(p.data[:len(p.data)/3], &pb.Metadata{Compression: p.codec, UncompressedSize: size})
		require.ErrorIs(t, err, fault.Unsupported, "%s, cut short", name)
	}
	_, err := Decompress(nil, &pb.Metadata{Compression: 99})
	require.ErrorIs(t, err, fault.Unsupported)
}
