package persistence

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// FuzzMarks reads any bytes as a bundle's mark and as a copy's. What is read
// comes back the same when it is stored again.
func FuzzMarks(f *testing.F) {
	f.Add([]byte(markKey(bundle)), mark{bundle: bundle, ledgers: 7}.encode())
	f.Add([]byte{}, Mark{Bundle: bundle, Sequence: 3, Owner: "a", Keepers: sampleKeepers}.encode())
	f.Add([]byte{}, []byte{})
	f.Fuzz(func(t *testing.T, k, value []byte) {
		if m, err := decodeMark(k, value); err == nil {
			require.Equal(t, k[1:], []byte(markKey(m.bundle))[1:])
			require.Equal(t, value, m.encode())
		}
		if m, _, err := decodeCopyMark(value); err == nil {
			again, _, err := decodeCopyMark(m.encode())
			require.NoError(t, err)
			require.Equal(t, m, again)
		}
	})
}
