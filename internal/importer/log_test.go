package importer

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/importer/link"
	"github.com/geminga-mq/geminga/internal/wire"
	"github.com/geminga-mq/geminga/internal/wire/pb"
)

// idAt numbers entries from 0, in ledgers of the given length.
func idAt(n, length int) entry.ID {
	if n < 0 {
		return entry.ID{Ledger: 3, Entry: -1}
	}
	return entry.ID{Ledger: int64(3 + 2*(n/length)), Entry: int64(n % length)}
}

// cursorOf prints a set of acks as Pulsar does, a range for each, and reads that back.
func cursorOf(t *testing.T, acked []bool, length int) cursor {
	mark := slices.Index(append(slices.Clone(acked), false), false) - 1
	var ranges []string
	for n, is := range acked {
		if is && n > mark {
			ranges = append(ranges, fmt.Sprintf("(%s..%s]", idAt(n-1, length), idAt(n, length)))
		}
	}
	c, err := parseCursor(idAt(mark, length).String(), "["+strings.Join(ranges, ", ")+"]")
	require.NoError(t, err)
	return c
}

func TestAFollowerEndsWithTheAcksOfBothSides(t *testing.T) {
	t.Parallel()
	const count, theirLedger, ourLedger = 30, 7, 4
	for seed := range uint64(500) {
		r := rand.New(rand.NewPCG(seed, 0))
		theirs, ours, mark, rewound := make([]bool, count), make([]bool, count), r.IntN(count), false
		for n := range count {
			theirs[n] = n < mark || r.IntN(3) == 0
			ours[n] = theirs[n] && r.IntN(2) == 0
		}
		if first := slices.Index(theirs, false); first >= 0 && seed%4 == 0 {
			rewound = true
			for n := range first + 1 {
				ours[n] = true
			}
		}
		f := follower{subscription: subscription{acked: cursorOf(t, theirs, theirLedger)}, ours: cursorOf(t, ours, ourLedger), through: entry.Earliest}
		for n := range count {
			s := stamp{idAt(n, theirLedger), idAt(n-1, theirLedger)}
			if f.see(idAt(n, ourLedger), s); f.done(s) {
				break
			}
		}
		for n := range count {
			id := idAt(n, ourLedger)
			require.Equal(t, theirs[n] || ours[n], ours[n] || !after(id, f.through) || slices.Contains(f.holes, id), "seed %d, entry %d", seed, n)
		}
		require.Equal(t, rewound, f.ahead, "seed %d", seed)
	}
}

func TestRangesThatAreNotUnderstoodAreRefused(t *testing.T) {
	t.Parallel()
	for _, ranges := range []string{"[[3:1..3:4]]", "[(3:1..3:4)]", "[(3..4]]", "[(3:1..3:99999999999999999999]]", "3 ranges"} {
		_, err := parseCursor("3:0", ranges)
		require.Error(t, err, ranges)
	}
}

func FuzzParseCursor(f *testing.F) {
	f.Add("3:0", "[(3:1..3:4], (5:-1‥5:0],(3:2..4:1]]")
	f.Fuzz(func(t *testing.T, mark, ranges string) {
		c, err := parseCursor(mark, ranges)
		if err != nil {
			return
		}
		for i, s := range c {
			require.True(t, c.has(s.last))
			if i > 0 {
				require.True(t, after(s.after, c[i-1].last))
				require.False(t, c.has(s.after))
			}
		}
	})
}

func FuzzRestamp(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x04\x18\x01\x58\x02"+"\x00\x00\x00\x02\x18\x01a"+"\x00\x00\x00\x04\x18\x00\x20\x01"), true)
	f.Fuzz(func(t *testing.T, body []byte, compacted bool) {
		open := func(data []byte) (e link.Entry, err error) {
			e = link.Entry{Data: data, Metadata: &pb.Metadata{}}
			e.Payload, err = wire.Open(data, e.Metadata)
			return e, err
		}
		e, err := open(wire.Seal(body))
		if err != nil {
			return
		}
		stampOf(e)
		want := stamp{entry.ID{Ledger: 7, Entry: 300}, entry.Earliest}
		data, err := restamp(e, want, versions{0: 1}, compacted, true)
		if err != nil || data == nil {
			return
		}
		copied, err := open(data)
		require.NoError(t, err)
		got, stamped := stampOf(copied)
		require.True(t, stamped)
		require.Equal(t, want, got)
		require.Equal(t, e.Metadata.GetPublishTime(), copied.Metadata.GetPublishTime())
		if !compacted {
			require.Equal(t, e.Payload, copied.Payload)
		}
	})
}
