package node

import (
	"log/slog"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/geminga-mq/geminga/internal/meter"
	"github.com/geminga-mq/geminga/internal/version"
	"github.com/geminga-mq/geminga/persistence"
)

// maxScrapes is how many are served at once. More are refused.
const maxScrapes = 8

// measure has every part measure itself, and returns what serves the metrics,
// or nil if they are off.
func (n *life) measure(store *persistence.Store, p *parts) http.Handler {
	if !n.cfg.Metrics.Enabled {
		return nil
	}
	// A registry of its own, since a process may run several nodes.
	r := prometheus.NewRegistry()
	r.MustRegister(
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "geminga_ready", Help: "1 while the node can serve clients.",
			ConstLabels: prometheus.Labels{"cluster": n.cfg.Cluster.Name, "node": store.Node(), "version": version.String()},
		}, func() float64 { return meter.Bit(n.ready.Load() && p.ready() == nil) }),
	)
	store.Measure(r)
	p.disk.Measure(r)
	p.archive.Measure(r)
	p.broker.System.Measure(r)
	p.broker.Placement.Measure(r)
	p.observer.Measure(r, n.cfg.Metrics.MaxTopics)
	return promhttp.HandlerFor(r, promhttp.HandlerOpts{
		MaxRequestsInFlight: maxScrapes, ErrorHandling: promhttp.ContinueOnError, ErrorLog: slog.NewLogLogger(n.log.Handler(), slog.LevelWarn),
	})
}
