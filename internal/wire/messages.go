package wire

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash/crc32"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/wire/pb"
)

// A Single is one message, out of its batch, its compression and its chunks.
type Single struct {
	// Key is the message's key, or else its ordering key.
	Key string
	// OrderingKey is set for a message of a batch. Keyless says that it stands in for Key.
	OrderingKey []byte
	Keyless     bool
	Payload     []byte
	Properties  map[string]string
	// These are Unix milliseconds, or 0.
	PublishTime, EventTime, DeliverAt int64
	SchemaVersion                     []byte
}

var (
	errEncrypted = fault.New(fault.Unsupported, "the message is encrypted, and only a client with its key can read it")
	errBatch     = fault.New(fault.Invalid, "the batch does not hold the messages that its producer claims")
)

// Unpack returns the messages of an entry, or of all the chunks of one message,
// in order. They may share the entry's bytes.
func Unpack(entries ...[]byte) ([]Single, error) {
	var (
		m       *pb.Metadata
		payload []byte
	)
	for _, data := range entries {
		m = new(pb.Metadata)
		part, err := Open(data, m)
		switch {
		case err != nil:
			return nil, err
		case len(entries) == 1:
			payload = part
		default:
			payload = append(payload, part...)
		}
	}
	if len(m.EncryptionKeys) > 0 {
		return nil, errEncrypted
	}
	payload, err := Decompress(payload, m)
	if err != nil {
		return nil, err
	}
	whole := Single{Key: KeyOf(m), PublishTime: m.PublishTime, EventTime: m.EventTime, DeliverAt: m.DeliverAt, SchemaVersion: m.SchemaVersion}
	if m.BatchSize != nil {
		return Unbatch(whole, payload, int(*m.BatchSize))
	}
	if whole.Payload = payload; len(m.Properties) > 0 {
		whole.Properties = make(map[string]string, len(m.Properties))
	}
	for _, p := range m.Properties {
		whole.Properties[p.Key] = p.Value
	}
	return []Single{whole}, nil
}

// KeyOf returns an entry's key, or else its ordering key.
func KeyOf(m *pb.Metadata) string { return firstKey(m.PartitionKey, m.OrderingKey) }

func firstKey(key, orderingKey []byte) string {
	if len(key) > 0 {
		return string(key)
	}
	return string(orderingKey)
}

// Unbatch returns the messages of a batch's decompressed payload, each with the times of whole.
func Unbatch(whole Single, rest []byte, count int) ([]Single, error) {
	if count < 1 || count > len(rest)/sizeField {
		return nil, errBatch
	}
	messages := make([]Single, 0, min(count, 1024))
	for range count {
		member, start, end := cutMember(rest)
		if member == nil {
			return nil, errBatch
		}
		m := whole
		m.Key, m.Properties, m.EventTime = firstKey(member.PartitionKey, member.OrderingKey), member.Properties, member.EventTime
		m.OrderingKey, m.Keyless = member.OrderingKey, len(member.PartitionKey) == 0 && len(member.OrderingKey) > 0
		m.Payload, rest = rest[start:end:end], rest[end:]
		messages = append(messages, m)
	}
	return messages, nil
}

// sizeField is the size of the length that precedes a message in a batch.
const sizeField = 4

// cutMember reads the first message of a batch, whose payload lies from start up
// to end. It returns nil if there is none.
func cutMember(batch []byte) (member *pb.Member, start, end int) {
	if len(batch) < sizeField || uint64(binary.BigEndian.Uint32(batch)) > uint64(len(batch)-sizeField) {
		return nil, 0, 0
	}
	member, start = new(pb.Member), sizeField+int(binary.BigEndian.Uint32(batch))
	if member.UnmarshalVT(batch[sizeField:start]) != nil || member.PayloadSize < 0 || int(member.PayloadSize) > len(batch)-start {
		return nil, 0, 0
	}
	return member, start, start + int(member.PayloadSize)
}

// Compose makes an entry of one message.
func Compose(producer string, sequence int64, m Single) (entry.Header, []byte) {
	metadata := &pb.Composed{
		ProducerName: &producer, Sequence: &sequence, PublishTime: &m.PublishTime, Properties: m.Properties,
		UncompressedSize: uint32(len(m.Payload)), EventTime: m.EventTime, DeliverAt: m.DeliverAt,
		SchemaVersion: m.SchemaVersion, OrderingKey: m.OrderingKey,
	}
	header := entry.Header{Messages: 1, PublishTime: m.PublishTime, DeliverAt: m.DeliverAt, KeyHash: noKeyHash}
	if m.Key != "" && !m.Keyless {
		metadata.PartitionKey, header.KeyHash = &m.Key, hashKey([]byte(m.Key))
	}
	if len(m.OrderingKey) > 0 {
		header.KeyHash = hashKey(m.OrderingKey)
	}
	return header, frameEntry(nil, metadata, m.Payload)
}

// Annotate returns a stored entry with more properties, and otherwise as its
// producer framed it. Clients show them unless the entry is a batch.
//
// A chunk gets a new id for its message, made of the old one and of origin. Producers
// use the same ids on each partition, and messages that meet in one topic must stay apart.
func Annotate(data []byte, origin string, properties map[string]string) (entry.Header, []byte, error) {
	data, err := Unstamp(data) // It is a new entry, which no replicator has brought.
	if err != nil {
		return entry.Header{}, nil, err
	}
	metadata, payload, err := Split(data)
	if err != nil {
		return entry.Header{}, nil, err
	}
	var m pb.Metadata
	if err := skim(metadata, &m); err != nil {
		return entry.Header{}, nil, err
	}
	more := &pb.Composed{Properties: properties}
	if m.ChunkCount > 1 {
		id := sha256.Sum256(fmt.Appendf(nil, "%q %q", origin, m.ChunkedMessage))
		more.ChunkedMessage = hex.AppendEncode(nil, id[:16])
	}
	send := Send{Data: frameEntry(metadata, more, payload)}
	err = new(sendDecoder).entry(&send)
	return send.Header, send.Data, err
}

// Renumber returns a stored entry with another version of a schema, or with nil none.
func Renumber(data, schemaVersion []byte) ([]byte, error) {
	var more []byte
	if schemaVersion != nil {
		more = AppendBytes(nil, FieldSchemaVersion, schemaVersion)
	}
	return appendEdited(nil, data, more, FieldSchemaVersion)
}

// frameEntry relies on two protobuf messages in a row reading as one.
func frameEntry(metadata []byte, more *pb.Composed, payload []byte) []byte {
	size := len(metadata) + more.SizeVT()
	data := make([]byte, checksumPrefix+sizeField+size+len(payload))
	body := data[checksumPrefix:]
	binary.BigEndian.PutUint32(body, uint32(size))
	copy(body[sizeField:], metadata)
	if _, err := more.MarshalToSizedBufferVT(body[:sizeField+size]); err != nil {
		panic(err) // The generated encoder cannot fail.
	}
	copy(body[sizeField+size:], payload)
	binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint16(data[:0], magic), crc32.Checksum(body, castagnoli))
	return data
}
