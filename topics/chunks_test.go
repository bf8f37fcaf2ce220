package topics

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/persistence"
)

func TestASnapshotKeepsTheNewestUnfinishedMessages(t *testing.T) {
	s := newState()
	for message := range uint64(maxUnfinished + 1) {
		s.unfinished.apply(&records.Appended{Chunked: message + 1, Chunks: 2})
	}
	s, err := replay(persistence.History{Snapshot: s.snapshot()})
	require.NoError(t, err)
	require.Zero(t, s.unfinished.stored(1))
	require.EqualValues(t, 2, s.unfinished.stored(2))
	require.EqualValues(t, 2, s.unfinished.stored(maxUnfinished+1))
}
