package topics

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/records"
)

func TestALaggardsBacklogIncludesWhatOnlyTheCompactedViewHas(t *testing.T) {
	s := newSite(t)
	s.tell(Attach{Session: siteSession(1), Origin: &Origin{Cluster: "west"}})
	s.tell(inLedger7(1, 0, 1))
	s.core.closeLedger()
	s.tell(inLedger7(1, 2))
	s.core.record(&records.TopicEvent{Event: &records.TopicEvent_Compacted{Compacted: &records.Compaction{Horizon: 2, Entries: 2, End: 2}}})
	s.tell(nil)
	s.core.trim()
	s.tell(CreateSubscription{NewSubscription{Name: "s", Durable: true, Replicated: true, Compacted: true, Start: entry.Earliest}})
	require.EqualValues(t, 2, s.core.index.First())

	s.core.handle(CatchUp{From: "west", Subscription: "s"}, siteConn, s.now)
	w, _ := s.core.seal()
	s.core.landed(w, s.now)
	effects := s.core.takeEffects()
	require.Zero(t, effects[len(effects)-1].(catchUp).laggard.Floor, "all before it is acked unseen")
}
