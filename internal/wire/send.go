package wire

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"

	"github.com/twmb/murmur3"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/txn"
	"github.com/geminga-mq/geminga/internal/wire/pb"
)

const (
	magic          = 0x0e01
	checksumPrefix = 2 + 4
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	noKeyHash  = hashKey([]byte("NONE_KEY"))

	errChecksum = fault.New(fault.BadChecksum, "the message does not match its checksum; send it again")
	errMarker   = fault.New(fault.NotAllowed, "the message is a broker's marker; send it with no marker type")
)

// TxnOf returns the transaction that a command's two optional fields name, or nil.
func TxnOf(high, low *uint64) *txn.ID {
	if high == nil && low == nil {
		return nil
	}
	var id txn.ID
	if high != nil {
		id.Coordinator = *high
	}
	if low != nil {
		id.Number = *low
	}
	return &id
}

// A Send is a producer's entry.
type Send struct {
	Producer               uint64
	Sequence, LastSequence int64
	entry.Header
	Data []byte
	Txn  *txn.ID
	// Routed says that it names where it is from or where to replicate it, and
	// Stamped that it has an origin.
	Routed, Stamped bool
	// Refusal, if set, says why a frame that is well formed must not be stored.
	Refusal *fault.Error
}

// A sendDecoder reuses its messages, since sends are most of all frames.
type sendDecoder struct {
	wrapper  pb.Command
	body     pb.Command_Send
	send     pb.Send
	metadata pb.Metadata
}

func (d *sendDecoder) command(data []byte) (Send, error) {
	d.send, d.body = pb.Send{}, pb.Command_Send{Send: &d.send}
	d.wrapper = pb.Command{Body: &d.body}
	if err := d.wrapper.UnmarshalVT(data); err != nil {
		return Send{}, malformed("a send's command: %v", err)
	}
	send := Send{Producer: d.send.Producer, Sequence: d.send.Sequence, LastSequence: d.send.HighestSequence}
	send.Txn = TxnOf(d.send.TxnHigh, d.send.TxnLow)
	return send, nil
}

// entry checks a send's Data and reads its Header.
func (d *sendDecoder) entry(send *Send) error {
	if data := send.Data; len(data) < checksumPrefix || binary.BigEndian.Uint16(data) != magic {
		// Producers may leave the checksum out, but consumers need one.
		send.Data = Seal(data)
	} else if crc32.Checksum(data[checksumPrefix:], castagnoli) != binary.BigEndian.Uint32(data[2:]) {
		send.Refusal = errChecksum
		return nil
	}
	m := &d.metadata
	*m = pb.Metadata{ProducerName: m.ProducerName[:0]}
	metadata, _, err := Split(send.Data)
	if err != nil {
		return err
	}
	if err := skim(metadata, m); err != nil {
		return malformed("a send's metadata: %v", err)
	}
	send.Header = entry.Header{Messages: 1, PublishTime: m.PublishTime, DeliverAt: m.DeliverAt, KeyHash: keyHash(m)}
	send.Routed, send.Stamped = len(m.ReplicatedFrom) > 0 || m.ReplicateTo != nil, m.Origin != nil
	if m.BatchSize != nil {
		send.Batch, send.Messages = true, *m.BatchSize
	}
	if m.ChunkCount > 1 {
		send.Chunk = entry.Chunk{Message: murmur3.Sum64(m.ChunkedMessage), Index: m.ChunkIndex, Count: m.ChunkCount}
		if send.Data, err = sizeChunk(send.Data, metadata, m); err != nil {
			return err
		}
	}
	switch {
	case send.Messages < 1 || send.Messages > entry.MaxMessages:
		return malformed("a batch claims %d messages, and may hold 1 to %d", send.Messages, entry.MaxMessages)
	case m.Marker != nil:
		send.Refusal = errMarker
	}
	return nil
}

// Seal makes an entry of the metadata's size, the metadata and the payload.
func Seal(body []byte) []byte {
	data := binary.BigEndian.AppendUint16(make([]byte, 0, checksumPrefix+len(body)), magic)
	return append(binary.BigEndian.AppendUint32(data, crc32.Checksum(body, castagnoli)), body...)
}

// Open reads an entry's metadata into m, and returns its payload.
func Open(data []byte, m *pb.Metadata) (payload []byte, err error) {
	metadata, payload, err := Split(data)
	if err != nil {
		return nil, err
	}
	if err := m.UnmarshalVT(metadata); err != nil {
		return nil, malformed("a send's metadata: %v", err)
	}
	return payload, nil
}

// Split returns the two parts of an entry.
func Split(data []byte) (metadata, payload []byte, err error) {
	const start = checksumPrefix + 4
	if len(data) < start || uint64(binary.BigEndian.Uint32(data[checksumPrefix:])) > uint64(len(data)-start) {
		return nil, nil, malformed("a send's metadata runs past its end")
	}
	end := start + int(binary.BigEndian.Uint32(data[checksumPrefix:]))
	return data[start:end], data[end:], nil
}

// skim decodes metadata but for its lists, which storing does not need, and
// which can take forty times their size in memory.
func skim(metadata []byte, m *pb.Metadata) error {
	from := 0
	for at := 0; at < len(metadata); {
		number, kind, n := protowire.ConsumeField(metadata[at:])
		if n < 0 {
			return protowire.ParseError(n)
		}
		if kind == protowire.BytesType && (number == fieldProperties || number == fieldEncryptionKeys) {
			if err := m.UnmarshalVT(metadata[from:at]); err != nil {
				return err
			}
			from = at + n
		}
		at += n
	}
	return m.UnmarshalVT(metadata[from:])
}

func keyHash(m *pb.Metadata) uint32 {
	switch {
	case m.OrderingKey != nil:
		return hashKey(m.OrderingKey)
	case m.PartitionKey == nil:
		return noKeyHash
	case m.PartitionKeyIsBase64:
		if key, err := base64.StdEncoding.AppendDecode(nil, m.PartitionKey); err == nil {
			return hashKey(key)
		}
	}
	return hashKey(m.PartitionKey)
}

// hashKey is Pulsar's hash, which clients with sticky ranges compute too.
func hashKey(key []byte) uint32 { return murmur3.Sum32(key) & 0x7fffffff }
