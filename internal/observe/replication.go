package observe

import (
	"time"

	"github.com/geminga-mq/geminga/internal/meter"
	"github.com/geminga-mq/geminga/topics"
)

// A Replication is a topic's traffic with another cluster. Its Backlog counts entries.
type Replication struct {
	Cluster    string  `json:"cluster"`
	Blocked    bool    `json:"blocked"`
	Backlog    int64   `json:"backlog"`
	LagSeconds float64 `json:"lag_seconds"`
	In         Flow    `json:"in"`
	Out        Flow    `json:"out"`
}

// Pulsar's names, so that its dashboards work.
var replicationFigures = []meter.Figure[Replication]{
	meter.Gauge("pulsar_replication_backlog", "Entries that have yet to be replicated.", func(r Replication) float64 { return float64(r.Backlog) }),
	meter.Gauge("pulsar_replication_delay_in_seconds", "The age of the oldest of those.", func(r Replication) float64 { return r.LagSeconds }),
	meter.Gauge("pulsar_replication_disconnected_count", "1 while replication is blocked.", func(r Replication) float64 { return meter.Bit(r.Blocked) }),
	meter.Gauge("pulsar_replication_rate_in", "Messages that come from the cluster each second.", func(r Replication) float64 { return r.In.Rate }),
	meter.Gauge("pulsar_replication_throughput_in", "Bytes that come from the cluster each second.", func(r Replication) float64 { return r.In.ByteRate }),
	meter.Gauge("pulsar_replication_rate_out", "Messages that the cluster confirms each second.", func(r Replication) float64 { return r.Out.Rate }),
	meter.Gauge("pulsar_replication_throughput_out", "Bytes that the cluster confirms each second.", func(r Replication) float64 { return r.Out.ByteRate }),
}

func replicationOf(stats []topics.ReplicationStats) (all []Replication) {
	for _, s := range stats {
		all = append(all, Replication{
			Cluster: s.Cluster, Blocked: s.Blocked != "", Backlog: s.Backlog, LagSeconds: s.Lag(time.Now()).Seconds(),
			In: flowOf(s.In, true), Out: flowOf(s.Out, true),
		})
	}
	return all
}

// addReplication folds a topic's into those of a namespace's others: the sums, and the worst lag.
func (r *row) addReplication(all []Replication) {
next:
	for _, other := range all {
		for i := range r.Replication {
			if sum := &r.Replication[i]; sum.Cluster == other.Cluster {
				sum.Blocked, sum.Backlog, sum.LagSeconds = sum.Blocked || other.Blocked, sum.Backlog+other.Backlog, max(sum.LagSeconds, other.LagSeconds)
				sum.In.add(other.In)
				sum.Out.add(other.Out)
				continue next
			}
		}
		r.Replication = append(r.Replication, other)
	}
}
