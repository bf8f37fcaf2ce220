package coordinator

import (
	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/persistence"
)

// Restored returns the event that a coordinator from a backup needs before it
// runs. It leaves skip numbers unused, which the original may have given out.
func Restored(history persistence.History, skip uint64) ([]byte, error) {
	s, err := replay(history)
	if err != nil {
		return nil, err
	}
	return records.Encode(&records.CoordinatorEvents{Events: []*records.CoordinatorEvent{forgotten(s.last + skip)}}), nil
}
