package persistence

import (
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/geminga-mq/geminga/internal/meter"
)

type commitMetrics struct{ seconds, bytes prometheus.Histogram }

// Measure starts timing the journals' commits, and registers their metrics and Pebble's.
func (s *Store) Measure(r prometheus.Registerer) {
	commits := &commitMetrics{
		seconds: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "geminga_commit_seconds", Help: "Time from handing a frame to its log until it is durable.",
			Buckets: prometheus.ExponentialBuckets(125e-6, 2, 17),
		}),
		bytes: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "geminga_commit_frame_bytes", Help: "Size of a committed frame.",
			Buckets: prometheus.ExponentialBuckets(128, 4, 9),
		}),
	}
	s.commits.Store(commits)
	r.MustRegister(meter.Figures(func() *Store { return s },
		meter.Gauge("geminga_journal_damaged", "1 once a damaged file has been found in the journal.",
			func(s *Store) float64 { return meter.Bit(s.Damage() != nil) }),
		meter.Gauge("geminga_journal_set_aside", "1 while a damaged journal is kept, and the node takes new copies.",
			func(s *Store) float64 { return meter.Bit(s.HasAside()) }),
		meter.Counter("geminga_journal_scrubbed_bytes_total", "Bytes of the journal that have been read to find damage.",
			func(s *Store) float64 { return float64(s.scrubbed.Load()) }),
	))
	r.MustRegister(commits.seconds, commits.bytes, meter.Figures(s.db.Metrics,
		meter.Gauge("geminga_pebble_disk_bytes", "Disk space that the journal takes.",
			func(m *pebble.Metrics) float64 { return float64(m.DiskSpaceUsage()) }),
		meter.Gauge("geminga_pebble_memtable_bytes", "Memory in memtables.",
			func(m *pebble.Metrics) float64 { return float64(m.MemTable.Size) }),
		meter.Gauge("geminga_pebble_l0_sublevels", "Depth of level 0. Writes stop at 64.",
			func(m *pebble.Metrics) float64 { return float64(m.Levels[0].Sublevels) }),
		meter.Gauge("geminga_pebble_compaction_debt_bytes", "Bytes that compactions have yet to rewrite.",
			func(m *pebble.Metrics) float64 { return float64(m.Compact.EstimatedDebt) }),
		meter.Counter("geminga_pebble_compactions_total", "Compactions that have ended.",
			func(m *pebble.Metrics) float64 { return float64(m.Compact.Count) }),
		meter.Counter("geminga_pebble_flushes_total", "Flushes of memtables.",
			func(m *pebble.Metrics) float64 { return float64(m.Flush.Count) }),
		meter.Counter("geminga_pebble_cache_hits_total", "Reads that the block cache has served.",
			func(m *pebble.Metrics) float64 { return float64(m.BlockCache.Hits) }),
		meter.Counter("geminga_pebble_cache_misses_total", "Reads that have missed the block cache.",
			func(m *pebble.Metrics) float64 { return float64(m.BlockCache.Misses) }),
	))
}

// timed returns done, which then also measures the frame's commit. An empty
// frame only waits its turn, and would flatter the figures.
func (s *Store) timed(frame Frame, done func(error)) func(error) {
	commits := s.commits.Load()
	if commits == nil || len(frame) == frameHeaderSize {
		return done
	}
	began := time.Now()
	return func(err error) {
		if err == nil {
			commits.seconds.Observe(time.Since(began).Seconds())
			commits.bytes.Observe(float64(len(frame)))
		}
		done(err)
	}
}

// Measure registers whether the guard refuses sends.
func (g *DiskGuard) Measure(r prometheus.Registerer) {
	r.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "geminga_disk_full", Help: "1 while free space is below node.min_free_disk, and sends are refused.",
	}, func() float64 { return meter.Bit(g.Refusal() != nil) }))
}
