package wire

import (
	"encoding/binary"

	"github.com/geminga-mq/geminga/internal/entry"
)

const (
	originSize = 16
	// StampRoom is the most that AppendCopy adds to an entry, in bytes.
	StampRoom = 300
)

// A Route says where an entry comes from, and whether it is meant for some cluster.
type Route struct {
	// From is empty for an entry that was published in this cluster.
	From string
	// Origin is its id in that cluster, if a replicator has brought it.
	Origin *entry.ID
	// Reaches is false if its producer has named clusters, and not that one.
	Reaches       bool
	PublishTime   int64
	Messages      int32
	SchemaVersion []byte
}

// RouteOf reads a stored entry's route to a cluster.
func RouteOf(data []byte, cluster string) (Route, error) {
	metadata, _, err := Split(data)
	if err != nil {
		return Route{}, err
	}
	r, named, listed := Route{Messages: 1}, false, false
	err = EachField(metadata, func(f Field) {
		if n, ok := f.Varint(); ok {
			switch f.Number {
			case fieldPublishTime:
				r.PublishTime = int64(n)
			case FieldBatchSize:
				r.Messages = int32(n)
			}
		}
		value, ok := f.Bytes()
		if !ok {
			return
		}
		switch f.Number {
		case FieldReplicatedFrom:
			r.From = string(value)
		case fieldReplicateTo:
			named, listed = true, listed || string(value) == cluster
		case FieldSchemaVersion:
			r.SchemaVersion = value
		case fieldOrigin:
			if len(value) == originSize {
				r.Origin = &entry.ID{Ledger: int64(binary.BigEndian.Uint64(value)), Entry: int64(binary.BigEndian.Uint64(value[8:]))}
			}
		}
	})
	r.Reaches = listed || !named
	return r, err
}

// A Copy is a stored entry on its way to another cluster.
type Copy struct {
	Producer uint64
	From     string
	ID       entry.ID
	Messages int32
	// SchemaVersion is the other cluster's number for the entry's schema, if it has one.
	SchemaVersion []byte
	Data          []byte
}

// AppendCopy appends a replicator's Send. The entry says where it is from, and is in
// no transaction; its payload stays as it is.
func AppendCopy(buf []byte, c Copy) ([]byte, error) {
	var scratch [64]byte
	body := AppendNumber(AppendNumber(scratch[:0], 1, c.Producer), 2, uint64(c.ID.Ledger))
	body = AppendNumber(AppendNumber(body, 3, uint64(c.Messages)), 6, uint64(c.ID.Entry))
	start := len(buf)
	buf = AppendBytes(appendHead(buf, typeSend), typeSend, body)
	dataAt := len(buf)

	origin := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(scratch[:0], uint64(c.ID.Ledger)), uint64(c.ID.Entry))
	more := AppendBytes(AppendBytes(make([]byte, 0, StampRoom), FieldReplicatedFrom, []byte(c.From)), fieldOrigin, origin)
	if c.SchemaVersion != nil {
		more = AppendBytes(more, FieldSchemaVersion, c.SchemaVersion)
	}
	buf, err := appendEdited(buf, c.Data, more, FieldReplicatedFrom, fieldOrigin, FieldSchemaVersion, FieldTxnLow, FieldTxnHigh)
	if err != nil {
		return buf[:start], err
	}
	finish(buf[:dataAt], start, len(buf)-dataAt)
	return buf, nil
}

// Unstamp returns an entry that has no Origin.
func Unstamp(data []byte) ([]byte, error) { return appendEdited(nil, data, nil, fieldOrigin) }
