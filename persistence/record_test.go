package persistence

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	sampleKeepers = []Keeper{{Node: "a", Ready: true}, {Node: "b", Since: 5}}
	sampleRecord  = Record{Frame: sampleFrame(), Claim: "a", Heir: "b", Keepers: sampleKeepers, Seal: halves(bundle), Catalog: 9}
)

// These bytes are in users' logs and on their disks. To change them, add a format.

func TestFormat1Record(t *testing.T) {
	const want = "01 00000048 0a9eea71" + // format, and the header's size and checksum
		"09 1100000000000000 11 2200000000000000" + // its id, and the one that it follows
		"18 09 22 0161 2a 0162" + // catalog, claim, heir
		"32 05 0a0161 1801 32 05 0a0162 1005" + // keepers
		"3a 0e 0806 108080808004 188080808006 3a 0e 0807 108080808006 188080808008" // seal
	require.Equal(t, unspaced(want)+fmt.Sprintf("%x", sampleFrame()), fmt.Sprintf("%x", sampleRecord.encode(0x11, 0x22)))
}

func TestFormat1CopyMarks(t *testing.T) {
	n := newNode(t)
	m := Mark{Bundle: bundle, Sequence: 6, Epoch: 2, Owner: "a", Heir: "b", Keepers: sampleKeepers, Catalog: 9, last: 0x11}
	require.NoError(t, n.store.BeginCopy(bundle))
	partial := fmt.Sprintf("%x", n.dump())
	require.NoError(t, n.store.Adopt(m))

	require.Equal(t, []string{
		unspaced("map[80 00000003 : 0807 120e 0803 108080808004 188080808008 1801]"),
		unspaced("map[80 00000003 : 0807 120e 0803 108080808004 188080808008" + // namespace, bundle
			"2006 29 1100000000000000 3002 3a0161 420162" + // sequence, last record, epoch, owner, heir
			"4a05 0a0161 1801 4a05 0a0162 1005 5009]"), // keepers, catalog
	}, []string{partial, fmt.Sprintf("%x", n.dump())})
	read, _, err := n.store.Copy(bundle)
	require.NoError(t, err)
	require.Equal(t, m, read)
}

func FuzzDecodeRecord(f *testing.F) {
	f.Add(sampleRecord.encode(1, 0))
	f.Add(Record{}.encode(1, 2))
	f.Add([]byte{RecordFormat, 0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0})
	f.Fuzz(func(t *testing.T, data []byte) {
		header, frame, err := decodeRecord(data)
		if err != nil {
			require.ErrorIs(t, err, ErrBroken)
			return
		}
		require.Equal(t, data[len(data)-len(frame):], []byte(frame))
		next, err := Mark{last: header.Follows}.after(header)
		require.NoError(t, err)
		require.Equal(t, header.Id, next.last)
	})
}
