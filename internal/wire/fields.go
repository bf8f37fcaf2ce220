package wire

import (
	"encoding/binary"
	"hash/crc32"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// The fields of an entry's metadata that are read or changed in place. Decoding and
// encoding it again would lose those that pb.Metadata does not have.
const (
	fieldPublishTime      = 3
	fieldProperties       = 4
	FieldReplicatedFrom   = 5
	fieldReplicateTo      = 7
	FieldCompression      = 8
	FieldUncompressedSize = 9
	FieldBatchSize        = 11
	fieldEncryptionKeys   = 13
	FieldSchemaVersion    = 16
	FieldTxnLow           = 22
	FieldTxnHigh          = 23
	fieldChunkedSize      = 28 // of all a message's chunks together
	FieldCompactedIndexes = 31

	// The rest are Geminga's own, and clients skip them.

	// fieldOrigin has the entry's id where it was published. It can be trusted, since
	// the gateway takes it off clients' sends.
	fieldOrigin = 1000
	// FieldImported says which entry of another broker this one is a copy of.
	FieldImported = 2001
)

// AppendNumber appends a field, even if it is zero.
func AppendNumber(buf []byte, field protowire.Number, n uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(buf, field, protowire.VarintType), n)
}

// AppendBytes appends a field, even if it is empty.
func AppendBytes(buf []byte, field protowire.Number, data []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(buf, field, protowire.BytesType), data)
}

// A Field is a part of a protobuf message.
type Field struct {
	Number protowire.Number
	kind   protowire.Type
	whole  []byte // with its tag
}

// Varint returns the field's value, if it is a number.
func (f Field) Varint() (uint64, bool) {
	if f.kind != protowire.VarintType {
		return 0, false
	}
	n, _ := protowire.ConsumeVarint(f.value())
	return n, true
}

// Bytes returns the field's value, if it has a length.
func (f Field) Bytes() ([]byte, bool) {
	if f.kind != protowire.BytesType {
		return nil, false
	}
	data, _ := protowire.ConsumeBytes(f.value())
	return data, true
}

func (f Field) value() []byte {
	_, _, tag := protowire.ConsumeTag(f.whole)
	return f.whole[tag:]
}

// EachField visits a message's fields, up to one that is malformed.
func EachField(message []byte, visit func(Field)) error {
	for len(message) > 0 {
		number, kind, n := protowire.ConsumeField(message)
		if n < 0 {
			return malformed("a send's metadata: %v", protowire.ParseError(n))
		}
		visit(Field{number, kind, message[:n]})
		message = message[n:]
	}
	return nil
}

// AppendEntry appends an entry whose metadata has more fields, and lacks the dropped.
func AppendEntry(buf, metadata, payload, more []byte, dropped ...protowire.Number) ([]byte, error) {
	start := len(buf)
	buf = slices.Grow(buf, checksumPrefix+sizeField+len(metadata)+len(more)+len(payload))
	buf = append(binary.BigEndian.AppendUint16(buf, magic), 0, 0, 0, 0, 0, 0, 0, 0)
	metadataAt := len(buf)
	err := EachField(metadata, func(f Field) {
		if !slices.Contains(dropped, f.Number) {
			buf = append(buf, f.whole...)
		}
	})
	buf = append(buf, more...)
	binary.BigEndian.PutUint32(buf[start+checksumPrefix:], uint32(len(buf)-metadataAt))
	buf = append(buf, payload...)
	binary.BigEndian.PutUint32(buf[start+2:], crc32.Checksum(buf[start+checksumPrefix:], castagnoli))
	return buf, err
}

// appendEdited is AppendEntry for a stored entry that keeps its payload.
func appendEdited(buf, data, more []byte, dropped ...protowire.Number) ([]byte, error) {
	metadata, payload, err := Split(data)
	if err != nil {
		return buf, err
	}
	return AppendEntry(buf, metadata, payload, more, dropped...)
}
