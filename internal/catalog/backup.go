package catalog

import (
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/persistence"
)

// Encode returns the whole catalog, as a backup holds it.
func (v *View) Encode() []byte { return v.snapshot() }

// Decode reads what Encode has returned.
func Decode(data []byte) (*View, error) { return replay(persistence.History{Snapshot: data}) }

// Lives lists the topics, shards and coordinators that have a journal.
func (v *View) Lives() (lives []names.Ref) {
	for t := range v.topics.under("") {
		if ref, ok := v.Incarnation(t.Incarnation); ok {
			lives = append(lives, ref)
		}
	}
	return lives
}

// Restored returns the first event of a catalog that carries on from v in no
// cluster, and leaves the next skip incarnations unused.
func (v *View) Restored(skip uint64) []byte {
	restored := v.clone()
	change := &records.CatalogChange{Counters: v.nextCounters()}
	change.Counters.Topic += skip
	for _, m := range v.Members() {
		change.RemovedMembers = append(change.RemovedMembers, m.ID)
	}
	for _, l := range v.Logs() {
		change.RemovedLogs = append(change.RemovedLogs, logKey(l.Bundle))
	}
	restored.apply(change)
	return restored.snapshot()
}
