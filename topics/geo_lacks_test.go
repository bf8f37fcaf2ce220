package topics

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/policy"
)

// A cluster that is built anew gives out low ids again. Were those lacked, its subscription would never follow.
func TestACounterpartLacksNothingByAMarkOfAnEarlierLife(t *testing.T) {
	s := newSite(t)
	s.govern(policy.Replication.With(policy.Set{}, []string{"east", "west"}))
	s.tell(Attach{Session: siteSession(1), Origin: &Origin{Cluster: "west", Life: 1}})
	s.tell(inLedger7(1, 0, 1, 2))
	s.copiedTo("west", 3)
	s.tell(Shed{})
	require.EqualValues(t, 3, s.core.index.First())

	old, anew := s.core.markFrom("west"), Origin{Cluster: "west", Life: 2, Subscriptions: []string{"s"}}
	s.tell(Attach{Session: siteSession(2), Origin: new(anew)})
	anew.Forget = &old
	s.tell(Attach{Session: siteSession(3), Origin: &anew})
	s.tell(inLedger7(3, 0))

	require.Equal(t, []Mark{
		{Cluster: "east", ID: s.core.index.Trimmed},
		{Cluster: "west", ID: entry.ID{Ledger: 7, Entry: -1}},
	}, s.tell(Audit{Cluster: "west"})[0].(Standing).Subscriptions[0].Lacks)
}
