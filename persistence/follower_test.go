package persistence

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestAFollowerSeesEachEventOnceWhateverIsCompacted(t *testing.T) {
	n := newNode(t)
	var id uint64
	rapid.Check(t, func(t *rapid.T) {
		id++
		s := Stream{Topic: topic, ID: id}
		w, f := n.writer(s), n.store.Follow(s)
		var written, seen []byte
		started := false
		for i, step := range rapid.SliceOfN(rapid.SampledFrom([]string{"write", "write", "compact", "read"}), 1, 20).Draw(t, "steps") {
			switch step {
			case "write":
				written = append(written, byte(i))
				n.commit(w, Write{Event: []byte{byte(i)}})
			case "compact":
				if w.next > w.head.seq {
					w.tail = minTail
					w.Compact(func() []byte { return written })
					n.settle()
				}
			case "read":
				history, whole, err := f.Read()
				require.NoError(t, err)
				require.Equal(t, !started || int(w.head.seq) > len(seen), whole)
				if started = true; whole {
					seen = bytes.Clone(history.Snapshot)
				}
				seen = append(seen, bytes.Join(history.Events, nil)...)
				require.Equal(t, string(written), string(seen))
			}
		}
	})
}
