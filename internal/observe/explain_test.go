package observe

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTheOldestPartitionIsExplainedWhicheverAnswersLast(t *testing.T) {
	older := Explanation{Oldest: &Message{Published: time.UnixMilli(1000), Age: 5}}
	slower := Explanation{Oldest: &Message{Published: time.UnixMilli(1500), Age: 6}}
	require.Greater(t, Explanation{Cause: ParkedActor}.gravity(), older.gravity())
	require.Greater(t, older.gravity(), slower.gravity())
	require.Greater(t, slower.gravity(), Explanation{}.gravity())
}
