package importer

import (
	"encoding/binary"
	"errors"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/importer/link"
	"github.com/geminga-mq/geminga/internal/schema"
	"github.com/geminga-mq/geminga/internal/wire"
)

// The fields that precede each message of a batch.
const fieldPayloadSize, fieldCompactedOut = 3, 4

// An entry whose fieldReplicateTo names only noCluster stays where it is, as in Pulsar.
const fieldReplicateTo, noCluster = 7, "__local__"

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
	metadata, _, _ := wire.Split(e.Data) // The reader has opened it.
	// A stamp comes last, so malformed metadata has none.
	_ = wire.EachField(metadata, func(f wire.Field) {
		if f.Number != wire.FieldImported {
			return
		}
		data, _ := f.Bytes()
		found = true
		for _, into := range []*int64{&s.origin.Ledger, &s.origin.Entry, &s.previous.Ledger, &s.previous.Entry} {
			n, size := binary.Varint(data)
			*into, data, found = n, data[max(size, 0):], found && size > 0
		}
	})
	return s, found
}

// restamp returns the entry to send for one of the source's; nil if nothing is left of it.
// It has the target's number of its schema, or none if that is not among the versions, and
// no trace of the source's transactions and clusters. Of a compacted batch, it has only the
// messages that count, since the target would deliver the emptied ones.
func restamp(e link.Entry, s stamp, numbers versions, compacted, local bool) ([]byte, error) {
	dropped, payload := []protowire.Number{wire.FieldReplicatedFrom, wire.FieldTxnLow, wire.FieldTxnHigh, wire.FieldImported}, e.Payload
	added := wire.AppendBytes(nil, wire.FieldImported, s.encode())
	if local {
		dropped, added = append(dropped, fieldReplicateTo), wire.AppendBytes(added, fieldReplicateTo, []byte(noCluster))
	}
	if theirs, named := schema.NumberIn(e.Metadata.GetSchemaVersion()); named {
		dropped = append(dropped, wire.FieldSchemaVersion)
		if ours, known := numbers[theirs]; known {
			added = wire.AppendBytes(added, wire.FieldSchemaVersion, ours.Bytes())
		}
	}
	if compacted && e.Metadata.BatchSize != nil && len(e.Metadata.GetEncryptionKeys()) == 0 {
		kept, count, err := survivors(e)
		if err != nil || count == 0 {
			return nil, err
		}
		if count < int(e.Metadata.GetBatchSize()) {
			payload = kept
			dropped = append(dropped, wire.FieldCompression, wire.FieldUncompressedSize, wire.FieldBatchSize, wire.FieldCompactedIndexes)
			added = wire.AppendNumber(wire.AppendNumber(added, wire.FieldUncompressedSize, uint64(len(kept))), wire.FieldBatchSize, uint64(count))
		}
	}
	metadata, _, _ := wire.Split(e.Data) // The reader has opened it.
	return wire.AppendEntry(nil, metadata, payload, added, dropped...)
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
		err := wire.EachField(rest[4:head], func(f wire.Field) {
			switch f.Number {
			case fieldPayloadSize:
				size, _ = f.Varint()
			case fieldCompactedOut:
				gone, _ = f.Varint()
			}
		})
		if err != nil || size > uint64(len(rest)-head) {
			return nil, 0, errBatch
		}
		if gone == 0 && (len(e.Left) == 0 || e.Left.Has(index)) {
			kept, count = append(kept, rest[:head+int(size)]...), count+1
		}
		rest = rest[head+int(size):]
	}
	return kept, count, nil
}
