package mesh

import (
	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/geminga-mq/geminga/internal/meter"
)

// Measure registers the metrics of the connection, and of the server if that is embedded.
func (n *NATS) Measure(r prometheus.Registerer) {
	r.MustRegister(meter.Figures(n.Stats,
		meter.Gauge("geminga_nats_up", "1 while this node can use its logs.", func(nats.Statistics) float64 { return meter.Bit(n.Fault() == nil) }),
		meter.Counter("geminga_nats_in_bytes_total", "Bytes received from NATS.", func(s nats.Statistics) float64 { return float64(s.InBytes) }),
		meter.Counter("geminga_nats_out_bytes_total", "Bytes sent to NATS.", func(s nats.Statistics) float64 { return float64(s.OutBytes) }),
		meter.Counter("geminga_nats_reconnects_total", "Times that the connection to NATS was made again.",
			func(s nats.Statistics) float64 { return float64(s.Reconnects) }),
	))
	if !n.Embedded() {
		return
	}
	r.MustRegister(
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "geminga_nats_peers", Help: "Servers that the embedded one has routes to."},
			func() float64 { return float64(n.server().NumRemotes()) }),
		prometheus.NewCounterFunc(prometheus.CounterOpts{Name: "geminga_nats_slow_consumers_total", Help: "Connections and routes that fell too far behind."},
			func() float64 { return float64(n.server().NumSlowConsumers()) }),
	)
}
