package dispatchers

import (
	"time"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/meter"
	"github.com/geminga-mq/geminga/internal/session"
)

// maxListedRuns is the most runs of acked entries that Stats lists.
const maxListedRuns = 1000

// Stats describe a subscription. They may show acks that are not yet durable.
type Stats struct {
	Type           Type // empty without consumers
	ActiveConsumer string
	// Backlog and Delayed count entries; Unacked counts messages.
	Backlog, Delayed, Unacked int64
	Throttled                 bool
	// MarkDelete is the last entry of the acked ones at the start, and Read the
	// first that has not been sent.
	MarkDelete, Read entry.ID
	// Consumed counts the entries ever acked.
	Consumed int64
	// AckedRuns are the first runs of acked entries after MarkDelete.
	AckedRuns        []AckedRun
	Out, Redelivered meter.Reading
	Consumers        []ConsumerStats
}

// An AckedRun is the entries after After, up to Last.
type AckedRun struct{ After, Last entry.ID }

// ConsumerStats describe a consumer.
type ConsumerStats struct {
	Session                 session.Session
	Client                  session.Client
	Permits, Unacked        int64
	Blocked                 bool
	Out, Acked, Redelivered meter.Reading
	LastFlow                time.Time
}

func (d *core) stats(now time.Time) Stats {
	ledgers, floor := d.extent.Ledgers, d.progress.Floor()
	whole := ledgers
	if floor < ledgers.First() {
		whole = ledgers.Whole()
	}
	stats := Stats{
		Backlog: d.progress.Backlog(ledgers.End), Delayed: int64(d.delays.held.GetCardinality()),
		Unacked: d.pending.messages, Throttled: d.throttled,
		MarkDelete: whole.Before(floor), Read: ledgers.At(max(d.sentEnd, floor)),
		Out: d.out.Read(now), Redelivered: d.redelivered.Read(now),
	}
	stats.Consumed = int64(ledgers.End) - stats.Backlog
	for _, run := range d.progress.Runs(maxListedRuns) {
		stats.AckedRuns = append(stats.AckedRuns, AckedRun{After: whole.Before(run.First), Last: whole.ID(run.Last)})
	}
	for _, c := range d.consumers {
		stats.Type = d.mode.Type
		if !d.mode.Type.Concurrent() && !c.standby {
			stats.ActiveConsumer = c.Client.Name
		}
		stats.Consumers = append(stats.Consumers, c.stats(now))
	}
	return stats
}

func (c *consumer) stats(now time.Time) ConsumerStats {
	return ConsumerStats{
		Session: c.Session, Client: c.Client, Permits: c.permits, Unacked: c.unacked, Blocked: c.blocked(),
		Out: c.out.Read(now), Acked: c.acked.Read(now), Redelivered: c.redelivered.Read(now), LastFlow: c.lastFlow,
	}
}
