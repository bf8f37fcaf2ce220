package wire

import (
	"encoding/binary"
	"hash/crc32"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/geminga-mq/geminga/internal/entry"
)

// The fields of an entry's metadata that concern geo-replication.
const (
	fieldPublishTime    = 3
	fieldReplicatedFrom = 5
	fieldReplicateTo    = 7
	fieldBatchSize      = 11
	fieldSchemaVersion  = 16
	fieldTxnLow         = 22
	fieldTxnHigh        = 23
	// fieldOrigin is Geminga's own, and has the entry's id where it was published.
	// Clients skip it. It can be trusted, since the gateway takes it off their sends.
	fieldOrigin = 1000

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
	metadata, _, err := split(data)
	if err != nil {
		return Route{}, err
	}
	r, named, listed := Route{Messages: 1}, false, false
	err = eachField(metadata, func(number protowire.Number, kind protowire.Type, field []byte) {
		_, _, tag := protowire.ConsumeTag(field)
		if kind == protowire.VarintType {
			switch n, _ := protowire.ConsumeVarint(field[tag:]); number {
			case fieldPublishTime:
				r.PublishTime = int64(n)
			case fieldBatchSize:
				r.Messages = int32(n)
			}
		}
		if kind != protowire.BytesType {
			return
		}
		switch value, _ := protowire.ConsumeBytes(field[tag:]); number {
		case fieldReplicatedFrom:
			r.From = string(value)
		case fieldReplicateTo:
			named, listed = true, listed || string(value) == cluster
		case fieldSchemaVersion:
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
	body := appendNumber(appendNumber(scratch[:0], 1, c.Producer), 2, uint64(c.ID.Ledger))
	body = appendNumber(appendNumber(body, 3, uint64(c.Messages)), 6, uint64(c.ID.Entry))
	start := len(buf)
	buf = appendBytes(appendHead(buf, typeSend), typeSend, body)
	dataAt := len(buf)

	origin := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(scratch[:0], uint64(c.ID.Ledger)), uint64(c.ID.Entry))
	more := appendBytes(appendBytes(make([]byte, 0, StampRoom), fieldReplicatedFrom, []byte(c.From)), fieldOrigin, origin)
	if c.SchemaVersion != nil {
		more = appendBytes(more, fieldSchemaVersion, c.SchemaVersion)
	}
	buf, err := appendEdited(buf, c.Data, more, fieldReplicatedFrom, fieldOrigin, fieldSchemaVersion, fieldTxnLow, fieldTxnHigh)
	if err != nil {
		return buf[:start], err
	}
	finish(buf[:dataAt], start, len(buf)-dataAt)
	return buf, nil
}

// Unstamp returns an entry that has no Origin.
func Unstamp(data []byte) ([]byte, error) { return appendEdited(nil, data, nil, fieldOrigin) }

// appendEdited appends an entry whose metadata has more fields, and lacks the dropped.
func appendEdited(buf, data, more []byte, dropped ...protowire.Number) ([]byte, error) {
	metadata, payload, err := split(data)
	if err != nil {
		return buf, err
	}
	start := len(buf)
	buf = append(binary.BigEndian.AppendUint16(slices.Grow(buf, len(data)+len(more)), magic), 0, 0, 0, 0, 0, 0, 0, 0)
	metadataAt := len(buf)
	err = eachField(metadata, func(number protowire.Number, _ protowire.Type, field []byte) {
		if !slices.Contains(dropped, number) {
			buf = append(buf, field...)
		}
	})
	buf = append(buf, more...)
	binary.BigEndian.PutUint32(buf[start+checksumPrefix:], uint32(len(buf)-metadataAt))
	buf = append(buf, payload...)
	binary.BigEndian.PutUint32(buf[start+2:], crc32.Checksum(buf[start+checksumPrefix:], castagnoli))
	return buf, err
}

// eachField visits a message's fields, each with its tag.
func eachField(message []byte, visit func(protowire.Number, protowire.Type, []byte)) error {
	for len(message) > 0 {
		number, kind, n := protowire.ConsumeField(message)
		if n < 0 {
			return malformed("a send's metadata: %v", protowire.ParseError(n))
		}
		visit(number, kind, message[:n])
		message = message[n:]
	}
	return nil
}
