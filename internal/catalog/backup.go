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

// A Gap is how many ids of each kind a restore leaves unused.
type Gap struct{ Incarnations, Ledgers, Transactions uint64 }

// LedgerFloor is where a bundle that has counted fewer ledgers counts on from.
func (v *View) LedgerFloor() uint64 { return v.counters.LedgerFloor }

// TransactionFloor is the same for a coordinator's numbers.
func (v *View) TransactionFloor() uint64 { return v.counters.TransactionFloor }

// Restored returns the first event of a catalog that carries on from v with no
// members, and after a gap in its ids. With a new name for its cluster, it
// also knows of no other clusters, and replicates nothing.
func (v *View) Restored(gap Gap, newName string) ([]byte, error) {
	var whole records.CatalogChange
	if err := whole.UnmarshalVT(v.snapshot()); err != nil {
		return nil, err
	}
	whole.Members, whole.Logs, whole.Counters = nil, nil, v.nextCounters()
	whole.Counters.Topic += gap.Incarnations
	whole.Counters.LedgerFloor += gap.Ledgers
	whole.Counters.TransactionFloor += gap.Transactions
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
