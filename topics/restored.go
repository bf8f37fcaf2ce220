package topics

import (
	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/persistence"
)

// Restored returns the event, if any, that a topic from a backup needs before it
// runs. It closes the open ledger, whose next ids the original has given out.
func Restored(history persistence.History) ([]byte, error) {
	s, err := replay(history)
	if err != nil || s.open() == nil {
		return nil, err
	}
	closed := &records.TopicEvent_LedgerClosed{LedgerClosed: s.index.Starts[len(s.index.Starts)-1].Ledger}
	return records.Encode(&records.TopicEvents{Events: []*records.TopicEvent{{Event: closed}}}), nil
}
