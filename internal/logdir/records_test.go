package logdir

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzInspectBlock(f *testing.F) {
	f.Add(make([]byte, recordHead))
	f.Add(append([]byte{recordHead + sumSize, 0, 0, 0x80}, make([]byte, 2*recordHead)...))
	f.Fuzz(func(t *testing.T, block []byte) {
		condition, at := inspectBlock(block, checksum("a group"))
		if len(block) > 0 {
			require.NotEqual(t, Whole, condition, "no guess has the right checksum")
			require.Less(t, at, len(block))
		}
	})
}
