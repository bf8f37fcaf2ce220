package wire

import (
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/wire/pb"
)

func TestAComposedEntryReadsAsAProducersWould(t *testing.T) {
	m := Single{Key: "k", Payload: []byte("p"), Properties: map[string]string{"a": "1"}, PublishTime: 1, EventTime: 2, DeliverAt: 3}
	composed, data := Compose("producer", 0, m)
	read, data, err := Annotate(data, "", map[string]string{"b": "2"})
	require.NoError(t, err)
	require.Equal(t, composed, read)

	singles, err := Unpack(data)
	require.NoError(t, err)
	m.Properties["b"] = "2"
	require.Equal(t, []Single{m}, singles)
}

func TestAnnotatedChunksShareAnIDOnlyWithThoseOfTheirMessage(t *testing.T) {
	idOf := func(origin, message string, index int32) uint64 {
		chunk := entryOf(t, &pb.Metadata{ChunkedMessage: []byte(message), ChunkCount: 3, ChunkIndex: index}, []byte("x"))
		header, _, err := Annotate(chunk, origin, nil)
		require.NoError(t, err)
		require.Equal(t, index, header.Chunk.Index)
		return header.Chunk.Message
	}
	id := idOf("partition-0", "producer-0", 0)
	require.Equal(t, id, idOf("partition-0", "producer-0", 1))
	require.NotEqual(t, id, idOf("partition-1", "producer-0", 1))
	require.NotEqual(t, id, idOf("partition-0", "producer-1", 1))
}

func entryOf(t testing.TB, m *pb.Metadata, payload []byte) []byte {
	metadata, err := m.MarshalVT()
	require.NoError(t, err)
	return frameEntry(metadata, &pb.Composed{}, payload)
}

func batchOf(t testing.TB, members ...*pb.Member) (payload []byte) {
	for _, member := range members {
		head, err := member.MarshalVT()
		require.NoError(t, err)
		payload = append(append(binary.BigEndian.AppendUint32(payload, uint32(len(head))), head...), "xy"...)
	}
	return payload
}

func TestEachMessageOfABatchHasItsOwnKey(t *testing.T) {
	payload := batchOf(t, &pb.Member{PartitionKey: []byte("a"), PayloadSize: 2}, &pb.Member{OrderingKey: []byte("b"), PayloadSize: 2}, &pb.Member{PayloadSize: 2})
	singles, err := Unpack(entryOf(t, &pb.Metadata{BatchSize: new(int32(3)), PartitionKey: []byte("a")}, payload))
	require.NoError(t, err)
	require.Equal(t, []Single{{Key: "a", Payload: []byte("xy")}, {Key: "b", OrderingKey: []byte("b"), Keyless: true, Payload: []byte("xy")}, {Payload: []byte("xy")}}, singles)
}

func TestWhatCannotBeUnpackedIsRefused(t *testing.T) {
	one := new(int32(1))
	for name, data := range map[string][]byte{
		"too few messages": entryOf(t, &pb.Metadata{BatchSize: new(int32(2))}, batchOf(t, &pb.Member{PayloadSize: 2})),
		"a long payload":   entryOf(t, &pb.Metadata{BatchSize: one}, batchOf(t, &pb.Member{PayloadSize: 3})),
		"a negative size":  entryOf(t, &pb.Metadata{BatchSize: one}, batchOf(t, &pb.Member{PayloadSize: -1})),
		"encrypted":        entryOf(t, &pb.Metadata{EncryptionKeys: [][]byte{{1}}}, nil),
		"not compressed":   entryOf(t, &pb.Metadata{Compression: pb.Compression_COMPRESSION_ZSTD, UncompressedSize: 9}, []byte("x")),
	} {
		_, err := Unpack(data)
		require.Error(t, err, name)
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add(int32(1), batchOf(f, &pb.Member{PartitionKey: []byte("a"), PayloadSize: 2}))
	f.Fuzz(func(t *testing.T, count int32, payload []byte) {
		if singles, err := Unpack(entryOf(t, &pb.Metadata{BatchSize: &count}, payload)); err == nil {
			require.Len(t, singles, int(count))
		}
	})
}
