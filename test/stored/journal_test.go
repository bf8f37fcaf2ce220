package stored

import (
	"bytes"
	"encoding/binary"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/geminga-mq/geminga/internal/records"
)

// This file reads a journal as docs/storage-format.md describes it, without the node's code.

// Spaces, the tags of a stream's keys, and offsets in a key.
const (
	spaceState, spaceRows, spaceCopies = 3, 6, 128
	tagHead, tagPart, tagEvent         = 1, 2, 3

	incarnationAt, topicEnd, tagAt = 9, 17, 25
	headSize                       = 12
)

type quiet struct{ pebble.Logger }

func (quiet) Infof(string, ...any) {}

func openJournal(t *testing.T, dataDir string, readOnly bool) *pebble.DB {
	db, err := pebble.Open(filepath.Join(dataDir, "journal"), &pebble.Options{
		ReadOnly: readOnly, ErrorIfNotExists: true, DisableAutomaticCompactions: true, Logger: quiet{pebble.DefaultLogger},
	})
	require.NoError(t, err)
	return db
}

func scan(t *testing.T, db *pebble.DB, visit func(key, value []byte)) {
	it, err := db.NewIter(nil)
	require.NoError(t, err)
	for ok := it.First(); ok; ok = it.Next() {
		value, err := it.ValueAndErr()
		require.NoError(t, err)
		visit(bytes.Clone(it.Key()), bytes.Clone(value))
	}
	require.NoError(t, it.Close())
}

// A streamRecord is an event or a snapshot. The value of its key is head and then
// message, unless it is a snapshot in parts.
type streamRecord struct {
	key, head []byte
	message   proto.Message
}

// readStreams decodes every event and snapshot.
func readStreams(t *testing.T, db *pebble.DB) (all []streamRecord) {
	var bodies [][]byte
	scan(t, db, func(key, value []byte) {
		switch {
		case key[0] != spaceState:
		case key[tagAt] == tagPart:
			bodies[len(bodies)-1] = append(bodies[len(bodies)-1], value...)
		case key[tagAt] == tagHead:
			all, bodies = append(all, streamRecord{key: key, head: value[:headSize:headSize]}), append(bodies, value[headSize:])
		default:
			all, bodies = append(all, streamRecord{key: key}), append(bodies, value)
		}
	})
	// The catalog comes first, and says what each incarnation is.
	names := map[uint64]string{}
	for i, r := range all {
		incarnation := binary.BigEndian.Uint64(r.key[incarnationAt:])
		switch name := names[incarnation]; {
		case binary.BigEndian.Uint32(r.key[1:]) == 0:
			r.message = new(records.CatalogChange)
		case incarnation == 0:
			continue // A bundle's own stream holds only a number.
		case strings.HasPrefix(name, "keyed://"):
			r.message = new(records.ShardChange)
		case strings.Contains(name, "/transaction_coordinator_assign"):
			r.message = new(records.CoordinatorEvents)
		case binary.BigEndian.Uint64(r.key[topicEnd:]) != 0:
			r.message = new(records.CursorChange)
		case r.key[tagAt] == tagEvent:
			r.message = new(records.TopicEvents)
		default:
			r.message = new(records.TopicSnapshot)
		}
		require.NoError(t, proto.Unmarshal(bodies[i], r.message), "key %x", r.key)
		if change, ok := r.message.(*records.CatalogChange); ok {
			for _, topic := range change.Topics {
				names[topic.Incarnation] = topic.Name
			}
		}
		all[i] = r
	}
	return slices.DeleteFunc(all, func(r streamRecord) bool { return r.message == nil })
}

// walk visits a message, and all those in it.
func walk(m protoreflect.Message, visit func(proto.Message)) {
	visit(m.Interface())
	m.Range(func(f protoreflect.FieldDescriptor, v protoreflect.Value) bool {
		switch {
		case f.Message() == nil || f.IsMap():
		case f.IsList():
			for i := range v.List().Len() {
				walk(v.List().Get(i).Message(), visit)
			}
		default:
			walk(v.Message(), visit)
		}
		return true
	})
}
