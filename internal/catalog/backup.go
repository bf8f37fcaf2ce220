package catalog

import (
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/policy"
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

// Restored returns the first event of a catalog that carries on from v with no
// members, and leaves the next skip incarnations unused. With a new name for its
// cluster, it also knows of no other clusters, and replicates nothing.
func (v *View) Restored(skip uint64, newName string) ([]byte, error) {
	var whole records.CatalogChange
	if err := whole.UnmarshalVT(v.snapshot()); err != nil {
		return nil, err
	}
	whole.Members, whole.Logs, whole.Counters = nil, nil, v.nextCounters()
	whole.Counters.Topic += skip
	if newName != "" {
		whole.Remotes = nil
		for _, t := range whole.Tenants {
			t.Clusters = []string{newName}
		}
		for _, p := range whole.Policies {
			delete(p.Values, policy.Replication.Name)
			delete(p.Values, policy.SyncReplication.Name)
		}
	}
	return records.Encode(&whole), nil
}
