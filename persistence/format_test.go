package persistence

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/entry"
)

// The bytes in this file are on users' disks. To change them, add a format.

func unspaced(hex string) string { return strings.ReplaceAll(hex, " ", "") }

func TestFormat1KeysAndValues(t *testing.T) {
	n := newNode(t)
	n.NextLedger()
	n.commit(n.writer(stream), Write{Event: []byte("ev"), Due: new(time.UnixMilli(0x1234)), Entries: []entry.Entry{
		{Position: 4, Data: []byte("a"), Header: entry.Header{Messages: 2, Batch: true, PublishTime: 100, KeyHash: 3}},
		{Position: 5, Data: []byte("bc"), Header: entry.Header{Messages: 1, DeliverAt: 32, Chunk: entry.Chunk{Message: 7, Index: 1, Count: 2}}},
	}})
	for id, snapshot := range map[uint64][]byte{1: []byte("snap"), 2: filled(maxSnapshotPart+1, 'x')} {
		w := n.writer(Stream{Topic: topic, ID: id})
		w.Commit(heavy, nil)
		w.Compact(func() []byte { return snapshot })
		n.commit(w, event("ev"))
	}

	const name = " 00000007 5a5a5a5a 0000000000000009 " // namespace, hash, incarnation
	want := []string{
		// The mark: the bundle's number, the end of its range, its ledger counter.
		"01 00000007 40000000 = 00000003 80000000 0000000000000001",
		// The due time.
		"02" + name + "= 0000000000001234",
		// Stream 0: event 0.
		"03" + name + "0000000000000000 03 0000000000000000 = 6576",
		// Stream 1: a head that holds its snapshot, and event 1.
		"03" + name + "0000000000000001 01 = 0000000000000001 00000000 736e6170",
		"03" + name + "0000000000000001 03 0000000000000001 = 6576",
		// Stream 2: a head, its two parts, and event 1.
		"03" + name + "0000000000000002 01 = 0000000000000001 00000002",
		"03" + name + "0000000000000002 02 0000000000000001 00000000 = 1048576 bytes",
		"03" + name + "0000000000000002 02 0000000000000001 00000001 = 78",
		"03" + name + "0000000000000002 03 0000000000000001 = 6576",
		// The delay of entry 5.
		"04" + name + "0000000000000020 0000000000000005 =",
		// The block of entries 4 and 5.
		"05" + name + "0000000000000005 = 01 04 c801 06 02 61   06 02 00 00 40 0e 02 04 04 6263",
	}
	var got []string
	stored := n.dump()
	for _, k := range slices.Sorted(maps.Keys(stored)) {
		if value := stored[k]; len(value) > 100 {
			got = append(got, fmt.Sprintf("%x=%dbytes", k, len(value)))
		} else {
			got = append(got, fmt.Sprintf("%x=%x", k, value))
		}
	}
	require.Equal(t, unspaced(strings.Join(want, "\n")), strings.Join(got, "\n"))
}

func TestFormat1Frame(t *testing.T) {
	const want = "01 c4365ff1" + // version, checksum
		"01 00000001 61 00000005 76616c7565" + // set
		"02 00000001 62 00000000" + // delete
		"03 00000001 63 00000001 64" // delete a range

	require.Equal(t, unspaced(want), fmt.Sprintf("%x", sampleFrame()))
}

func TestFormat1Directory(t *testing.T) {
	n := newNode(t)
	f, err := n.fs.Open("/var/data/geminga.json")
	require.NoError(t, err)
	defer f.Close()
	content, err := io.ReadAll(f)
	require.NoError(t, err)
	engine, err := pebble.Peek("/var/data/journal", n.fs)
	require.NoError(t, err)

	require.JSONEq(t, `{"format": 1, "node": "a", "checksum": 4061773735}`, string(content))
	require.EqualValues(t, 24, engine.FormatMajorVersion)
}

func TestFormat1Checksums(t *testing.T) {
	const lines = "MANIFEST-000001 70 0000beef\n000002.log 0 00000000\n"
	slot := encodeSlot(map[string]checksum{"000002.log": {}, "MANIFEST-000001": {70, 0xbeef}})

	require.Equal(t, "\xa1\xf6\x81\x21"+lines+string(make([]byte, 4092-len(lines))), string(slot))
}
