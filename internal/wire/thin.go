package wire

import (
	"github.com/pierrec/lz4/v4"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/wire/pb"
)

// An Update is what a message does to its key: it sets it, or with no payload
// deletes it. A message without a key has the zero Update.
type Update struct {
	Key     []byte
	Deletes bool
}

func updateOf(key []byte, empty bool) Update { return Update{key, empty && len(key) > 0} }

// Updates returns one for each message of an entry; a chunk has its message's. It
// returns none for an entry that cannot be opened, such as an encrypted batch.
func Updates(data []byte) []Update {
	var m pb.Metadata
	payload, err := Open(data, &m)
	if err != nil {
		return nil
	}
	if m.BatchSize == nil {
		wrapped := m.Compression != pb.Compression_COMPRESSION_NONE || len(m.EncryptionKeys) > 0
		return []Update{updateOf(m.PartitionKey, m.NullValue || len(payload) == 0 || wrapped && m.UncompressedSize == 0)}
	}
	var updates []Update
	if !eachSlot(&m, payload, func(member *pb.Member, _ []byte) {
		updates = append(updates, updateOf(member.PartitionKey, member.PayloadSize == 0))
	}) {
		return nil
	}
	return updates
}

// eachSlot visits a batch's messages as they are framed, and reports whether it is whole.
func eachSlot(m *pb.Metadata, payload []byte, visit func(member *pb.Member, slot []byte)) bool {
	if len(m.EncryptionKeys) > 0 {
		return false
	}
	rest, err := Decompress(payload, m)
	if err != nil {
		return false
	}
	for range m.GetBatchSize() {
		member, _, size := cutMember(rest)
		if member == nil {
			return false
		}
		visit(member, rest[:size])
		rest = rest[size:]
	}
	return true
}

// ThinSlack lets a dropped value go that took less room, compressed, than its empty slot does.
const ThinSlack = 1 << 10

// emptySlot is a batch's message with a payload_size of 0, and compacted_out set.
var emptySlot = []byte{0, 0, 0, 4, 3 << 3, 0, 4 << 3, 1}

// Thin empties the slots of a batch that are not in kept, so that the others keep
// their indexes. It returns data itself if the result would be more than ThinSlack larger.
func Thin(data []byte, kept entry.AckSet) []byte {
	var (
		m     pb.Metadata
		plain []byte
		index int32
	)
	payload, err := Open(data, &m)
	if err != nil || m.BatchSize == nil || !eachSlot(&m, payload, func(_ *pb.Member, slot []byte) {
		if !kept.Has(index) {
			slot = emptySlot
		}
		plain, index = append(plain, slot...), index+1
	}) {
		return data
	}
	codec, packed := pb.Compression_COMPRESSION_NONE, plain
	if m.Compression != pb.Compression_COMPRESSION_NONE {
		// Every client reads LZ4, whatever its producer used.
		block := make([]byte, lz4.CompressBlockBound(len(plain)))
		if n, err := lz4.CompressBlock(plain, block, nil); err == nil && n > 0 {
			codec, packed = pb.Compression_COMPRESSION_LZ4, block[:n]
		}
	}
	metadata, _, _ := Split(data) // It has opened.
	more := AppendNumber(AppendNumber(nil, FieldCompression, uint64(codec)), FieldUncompressedSize, uint64(len(plain)))
	thinned, err := AppendEntry(nil, metadata, packed, more, FieldCompression, FieldUncompressedSize)
	if err != nil || len(thinned) > len(data)+ThinSlack {
		return data
	}
	return thinned
}
