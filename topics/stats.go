package topics

import (
	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/meter"
	"github.com/geminga-mq/geminga/internal/session"
)

// Stats describe a topic. Counters start again whenever its actor does.
type Stats struct {
	Node          string // the name of the one that runs it
	In            meter.Reading
	Producers     []ProducerStats
	Waiting       int // producers that wait for exclusive access
	Subscriptions []SubscriptionStats
	Replication   []ReplicationStats
	Ledgers       []LedgerStats
	// Added counts the entries that the topic has ever held, and Last is the last.
	Added                     int64
	Last                      entry.ID
	Compaction                *CompactionStats // nil if it has no compacted view
	Archive                   ArchiveStats
	Epoch                     *Epoch
	Terminated, Deduplication bool
}

// ProducerStats describe a producer.
type ProducerStats struct {
	Client session.Client
	Access Access
	In     meter.Reading
}

// SubscriptionStats describe a subscription. Its dispatcher knows the rest.
type SubscriptionStats struct {
	Name       string
	Durable    bool
	Replicated bool
	Properties map[string]string
	Consumers  int
	Dispatcher kit.PID // zero while it is down
	id         uint64
}

// LedgerStats describe a ledger.
type LedgerStats struct {
	ID, Entries, Size int64
	Closed, Archived  bool
}

func (t *core) stats() Stats {
	stats := Stats{
		Node: t.Node, In: t.in.Read(t.now), Waiting: len(t.producers.waiting), Added: int64(t.index.End), Last: t.index.Before(t.index.End),
		Epoch: (*Epoch)(t.epoch), Terminated: t.terminated, Deduplication: t.Deduplication,
	}
	stats.Compaction, stats.Archive = t.compactionStats(), t.archiveStats()
	stats.Replication = t.replicationStats(t.now)
	for _, p := range t.producers.attached {
		stats.Producers = append(stats.Producers, ProducerStats{Client: p.Client, Access: p.Access, In: p.in.Read(t.now)})
	}
	for _, sub := range t.subscriptions.list {
		if replicates(sub.name) {
			continue
		}
		stats.Subscriptions = append(stats.Subscriptions, SubscriptionStats{
			Name: sub.name, Durable: sub.durable, Replicated: t.replicated(sub), Properties: sub.properties, Consumers: len(sub.sessions), id: sub.id,
		})
	}
	if t.persistent() {
		for i, l := range t.ledgers {
			start := t.index.Starts[i]
			stats.Ledgers = append(stats.Ledgers, LedgerStats{
				ID: start.Ledger, Entries: int64(t.index.EndOf(i) - start.First), Size: l.size, Closed: l.closed, Archived: l.archived != 0,
			})
		}
	}
	return stats
}
