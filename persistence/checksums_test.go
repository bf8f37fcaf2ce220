package persistence

import (
	"encoding/binary"
	"hash/crc32"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzDecodeSlot(f *testing.F) {
	f.Add("000002.log 17 0000beef\nMANIFEST-000001 0 00000000\n")
	f.Add("000002.log seventeen\n")
	f.Fuzz(func(t *testing.T, lines string) {
		// A slot that is at most a quarter full has room for its numbers written out.
		slot := make([]byte, slotSize)
		copy(slot[crc32.Size:slotSize/4], lines)
		binary.BigEndian.PutUint32(slot, crc32.Checksum(slot[crc32.Size:], castagnoli))
		if sums, ok := decodeSlot(slot); ok {
			again, ok := decodeSlot(encodeSlot(sums))
			require.True(t, ok)
			require.Equal(t, sums, again)
		}
	})
}
