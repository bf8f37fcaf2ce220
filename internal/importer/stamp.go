package importer

import (
	"encoding/binary"
	"errors"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/importer/link"
	"github.com/geminga-mq/geminga/internal/schema"
	"github.com/geminga-mq/geminga/internal/wire"
)

// The fields of an entry's metadata that a copy changes.
const (
	fieldReplicatedFrom   = 5
	fieldCompression      = 8
	fieldUncompressedSize = 9
	fieldBatchSize        = 11
	fieldSchemaVersion    = 16
	fieldTxnLow           = 22
	fieldTxnHigh          = 23
	fieldCompactedIndexes = 31
	// fieldStamp is far from Pulsar's own, and clients skip what they do not know.
	fieldStamp = 2001
)

// The fields that precede each message of a batch.
const fieldPayloadSize, fieldCompactedOut = 3, 4

// metadataStart is where an entry's metadata begins: after the magic, the checksum and its size.
const metadataStart = 2 + 4 + 4

var errBatch = errors.New("its batch is damaged")

// A stamp says which of the source's entries a copy is of, and which was copied before it.
type stamp struct{ origin, previous entry.ID }

func (s stamp) encode() (data []byte) {
	for _, n := range []int64{s.origin.Ledger, s.origin.Entry, s.previous.Ledger, s.previous.Entry} {
		data = binary.AppendVarint(data, n)
	}
	return data
}

func stampOf(e link.Entry) (s stamp, found bool) {
	eachField(metadataOf(e), func(number protowire.Number, _, value []byte) {
		if number != fieldStamp {
			return
		}
		data, _ := protowire.ConsumeBytes(value)
		found = true
		for _, into := range []*int64{&s.origin.Ledger, &s.origin.Entry, &s.previous.Ledger, &s.previous.Entry} {
			n, size := binary.Varint(data)
			*into, data, found = n, data[max(size, 0):], found && size > 0
		}
	})
	return s, found
}

func metadataOf(e link.Entry) []byte { return e.Data[metadataStart : len(e.Data)-len(e.Payload)] }

// eachField reports whether the message is well formed.
func eachField(message []byte, visit func(number protowire.Number, field, value []byte)) bool {
	for len(message) > 0 {
		number, _, size := protowire.ConsumeField(message)
		if size < 0 {
			return false
		}
		_, _, tag := protowire.ConsumeTag(message)
		visit(number, message[:size], message[tag:size])
		message = message[size:]
	}
	return true
}

func appendNumber(buf []byte, field protowire.Number, n int) []byte {
	return protowire.AppendVarint(protowire.AppendTag(buf, field, protowire.VarintType), uint64(n))
}

func appendBytes(buf []byte, field protowire.Number, data []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(buf, field, protowire.BytesType), data)
}

// restamp returns the entry to send for one of the source's; nil if nothing is left of it.
// It has the target's number of its schema, or none if that is not among the versions, and
// no trace of the source's transactions and clusters. Of a compacted batch, it has only the
// messages that count, since the target would deliver the emptied ones.
func restamp(e link.Entry, s stamp, numbers versions, compacted bool) ([]byte, error) {
	dropped, payload := []protowire.Number{fieldReplicatedFrom, fieldTxnLow, fieldTxnHigh, fieldStamp}, e.Payload
	added := appendBytes(nil, fieldStamp, s.encode())
	if theirs, named := schema.NumberIn(e.Metadata.GetSchemaVersion()); named {
		dropped = append(dropped, fieldSchemaVersion)
		if ours, known := numbers[theirs]; known {
			added = appendBytes(added, fieldSchemaVersion, ours.Bytes())
		}
	}
	if compacted && e.Metadata.BatchSize != nil && len(e.Metadata.GetEncryptionKeys()) == 0 {
		kept, count, err := survivors(e)
		if err != nil || count == 0 {
			return nil, err
		}
		if count < int(e.Metadata.GetBatchSize()) {
			dropped, payload = append(dropped, fieldCompression, fieldUncompressedSize, fieldBatchSize, fieldCompactedIndexes), kept
			added = appendNumber(appendNumber(added, fieldUncompressedSize, len(kept)), fieldBatchSize, count)
		}
	}
	body := make([]byte, 4, len(e.Data)+len(added))
	whole := eachField(metadataOf(e), func(number protowire.Number, field, _ []byte) {
		if !slices.Contains(dropped, number) {
			body = append(body, field...)
		}
	})
	if !whole {
		return nil, errors.New("its metadata is damaged")
	}
	body = append(body, added...)
	binary.BigEndian.PutUint32(body, uint32(len(body)-4))
	return wire.Seal(append(body, payload...)), nil
}

// survivors returns the messages of a batch that compaction has kept, as they are framed.
func survivors(e link.Entry) (kept []byte, count int, err error) {
	rest, err := wire.Decompress(e.Payload, e.Metadata)
	if err != nil {
		return nil, 0, err
	}
	for index := int32(0); len(rest) > 0; index++ {
		if len(rest) < 4 || int64(binary.BigEndian.Uint32(rest)) > int64(len(rest)-4) {
			return nil, 0, errBatch
		}
		var size, gone uint64
		head := 4 + int(binary.BigEndian.Uint32(rest))
		whole := eachField(rest[4:head], func(number protowire.Number, _, value []byte) {
			switch number {
			case fieldPayloadSize:
				size, _ = protowire.ConsumeVarint(value)
			case fieldCompactedOut:
				gone, _ = protowire.ConsumeVarint(value)
			}
		})
		if !whole || size > uint64(len(rest)-head) {
			return nil, 0, errBatch
		}
		if gone == 0 && (len(e.Left) == 0 || e.Left.Has(index)) {
			kept, count = append(kept, rest[:head+int(size)]...), count+1
		}
		rest = rest[head+int(size):]
	}
	return kept, count, nil
}
