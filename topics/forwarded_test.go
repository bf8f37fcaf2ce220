package topics

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/persistence"
)

func TestATopicTakesEachForwardedEntryOnce(t *testing.T) {
	var (
		asker    = kit.PID{ID: "forwarder"}
		answers  []any
		ended    uint64
		settings = testSettings()
	)
	settings.LedgerEntries, settings.Ended = 2, func(incarnation uint64) bool { return incarnation == ended }
	r := newRig(t, settings, names.Persistent, func(seen any) {
		if letter, ok := seen.(send); ok && letter.To == asker {
			answers = append(answers, letter.Message)
		}
	})
	offer := func(source uint64, numbers ...int64) {
		msg := Forward{Source: Source{Incarnation: source}}
		for _, n := range numbers {
			msg.Entries = append(msg.Entries, Forwarded{Sequence: Sequence{Entry: n}, Header: entry.Header{Messages: 1}, Data: []byte{byte(n)}})
		}
		answers = nil
		r.core.handle(msg, asker, r.now)
		r.flush()
		require.Empty(t, answers, "even a repeat waits for the disk")
	}
	stored := func() int {
		for r.step(true, true) {
		}
		return int(r.replayed().index.End)
	}

	r.start()
	offer(1, 0, 1, 5)
	require.Equal(t, 3, stored())
	require.Equal(t, []any{kit.Done{}}, answers)
	offer(1, 1, 5, 6)
	r.crash(0)
	r.start()
	offer(1, 1, 5, 6)
	r.crash(len(r.commits))
	r.disk.history = persistence.History{Snapshot: r.replayed().snapshot()}

	// Marks outlive those of deduplication.
	r.now = r.now.Add(10 * markLife)
	r.start()
	offer(1, 6)
	require.Equal(t, 4, stored())

	ended = 1
	offer(2, 0)
	require.Equal(t, 5, stored())
	require.Len(t, r.replayed().sources, 1, "the mark of a source that has ended goes")
	offer(1, 6)
	require.Equal(t, 5, stored())
	require.ErrorIs(t, answers[0].(error), fault.NotAllowed)
}
