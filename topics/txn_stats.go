package topics

import (
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/txn"
)

// DescribeTxns asks for TxnStats.
type DescribeTxns struct{}

// TxnStats describe a topic's part in transactions.
type TxnStats struct {
	// Stable is the place before the first entry that waits for a transaction.
	Stable entry.ID
	// Aborted counts the stored entries that no one is sent.
	Aborted int64
	Open    []TxnShare // in the order of their ids
	// Subscriptions are all that the topic has.
	Subscriptions []string
}

// A TxnShare is a topic's part in one open transaction.
type TxnShare struct {
	Txn           txn.ID
	Entries       int64
	First         entry.ID // entry.Earliest if it has none
	Subscriptions []string
}

func (t *core) txnStats() TxnStats {
	stats := TxnStats{Stable: t.index.Before(t.view().Stable())}
	if t.txns.aborted != nil {
		stats.Aborted = int64(t.txns.aborted.GetCardinality())
	}
	for _, sub := range t.subscriptions.list {
		stats.Subscriptions = append(stats.Subscriptions, sub.name)
	}
	for _, id := range txn.Sorted(t.txns.open) {
		sh := t.txns.open[id]
		described := TxnShare{Txn: id, Entries: int64(sh.entries.GetCardinality()), First: entry.Earliest}
		if described.Entries > 0 {
			described.First = t.index.ID(entry.Position(sh.entries.Minimum()))
		}
		for _, subscription := range sh.subscriptions {
			if sub := t.subscriptions.byID[subscription]; sub != nil {
				described.Subscriptions = append(described.Subscriptions, sub.name)
			}
		}
		stats.Open = append(stats.Open, described)
	}
	return stats
}
