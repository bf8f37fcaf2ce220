package stored

import (
	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/test/rig"
)

func (s site) offload(topic string, before pulsar.MessageID) {
	s.T.Helper()
	s.put(topicPath(topic)+"/offload", map[string]int64{"ledgerId": before.LedgerID(), "entryId": before.EntryID()})
	s.awaitAnswer(topicPath(topic)+"/offload", "SUCCESS")
}

func (s site) archivedSize(topic string) int64 {
	return rig.Get[struct{ OffloadedStorageSize int64 }](s.Clients, topicPath(topic)+"/stats").OffloadedStorageSize
}

// The first has its progress in events, and the second in a snapshot.
var archived = []string{kept + "/history", kept + "/prehistory"}

var archiving = story{
	name: "archiving",
	early: func(s site) {
		for _, topic := range archived {
			s.offload(topic, s.sendNoted(topic, numbered(0, 25)...)[24])
		}
		s.snapshot(archived[1])
	},
	check: func(s site) {
		// As its operator would, since the data has moved to another directory.
		s.post("/api/v1/archive/adopt", nil)
		for _, topic := range archived {
			before := s.archivedSize(topic)
			require.Positive(s.T, before)
			s.offload(topic, s.send(topic, numbered(25, 40)...)[14])
			require.Greater(s.T, s.archivedSize(topic), before)
			s.expect(everything(topic), numbered(0, 40)...)
		}
	},
}
