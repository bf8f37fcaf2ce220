package observe

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/geminga-mq/geminga/internal/meter"
)

// Pulsar's names, so that its dashboards work.
var (
	topicFigures = []meter.Figure[row]{
		meter.Counter("pulsar_in_messages_total", "Messages stored.", func(t row) float64 { return float64(t.In.Messages) }),
		meter.Counter("pulsar_in_bytes_total", "Bytes stored.", func(t row) float64 { return float64(t.In.Bytes) }),
		meter.Gauge("pulsar_rate_in", "Messages stored each second.", func(t row) float64 { return t.In.Rate }),
		meter.Gauge("pulsar_throughput_in", "Bytes stored each second.", func(t row) float64 { return t.In.ByteRate }),
		meter.Gauge("pulsar_rate_out", "Messages delivered each second.", func(t row) float64 { return t.Out.Rate }),
		meter.Gauge("pulsar_throughput_out", "Bytes delivered each second.", func(t row) float64 { return t.Out.ByteRate }),
		meter.Gauge("pulsar_producers_count", "Producers.", func(t row) float64 { return float64(t.Producers) }),
		meter.Gauge("pulsar_consumers_count", "Consumers.", func(t row) float64 { return float64(t.Consumers) }),
		meter.Gauge("pulsar_subscriptions_count", "Subscriptions.", func(t row) float64 { return float64(t.subscriptions) }),
		meter.Gauge("pulsar_msg_backlog", "Unacked entries, of all subscriptions.", func(t row) float64 { return float64(t.Backlog) }),
		meter.Gauge("pulsar_storage_size", "Bytes in the ledgers.", func(t row) float64 { return float64(t.StorageSize) }),
		meter.Gauge("pulsar_storage_offloaded_size", "Bytes in the ledgers that the archive has.", func(t row) float64 { return float64(t.ArchivedSize) }),
	}
	subscriptionFigures = []meter.Figure[Subscription]{
		meter.Counter("pulsar_out_messages_total", "Messages delivered.", func(s Subscription) float64 { return float64(s.Out.Messages) }),
		meter.Counter("pulsar_out_bytes_total", "Bytes delivered.", func(s Subscription) float64 { return float64(s.Out.Bytes) }),
		meter.Gauge("pulsar_subscription_back_log", "Unacked entries.", func(s Subscription) float64 { return float64(s.Backlog) }),
		meter.Gauge("pulsar_subscription_back_log_no_delayed", "Unacked entries that are not held for their delay.",
			func(s Subscription) float64 { return float64(s.Backlog - s.Delayed) }),
		meter.Gauge("pulsar_subscription_delayed", "Entries that are held for their delay.", func(s Subscription) float64 { return float64(s.Delayed) }),
		meter.Gauge("pulsar_subscription_unacked_messages", "Messages that Shared and Key_Shared consumers hold.",
			func(s Subscription) float64 { return float64(s.Unacked) }),
		meter.Gauge("pulsar_subscription_blocked_on_unacked_messages", "1 while delivery is paused at the subscription's unacked limit.",
			func(s Subscription) float64 { return meter.Bit(s.Blocked) }),
		meter.Gauge("pulsar_subscription_consumers_count", "Consumers.", func(s Subscription) float64 { return float64(s.Consumers) }),
		meter.Gauge("pulsar_subscription_msg_rate_out", "Messages delivered each second.", func(s Subscription) float64 { return s.Out.Rate }),
		meter.Gauge("pulsar_subscription_msg_throughput_out", "Bytes delivered each second.", func(s Subscription) float64 { return s.Out.ByteRate }),
		meter.Gauge("pulsar_subscription_msg_rate_redeliver", "Messages asked for again each second.", func(s Subscription) float64 { return s.RedeliveryRate }),
	}
	topicsCount = prometheus.NewDesc("pulsar_topics_count", "Topics that run.", []string{"cluster", "namespace"}, nil)
)

// Measure registers the metrics of this node's topics. At most maxTopics of them
// get series of their own.
func (o *Observer) Measure(r prometheus.Registerer, maxTopics int) {
	var mu sync.Mutex
	bounded, namespaces := newFolder(maxTopics), slots[string]{limit: maxNamespaces}
	r.MustRegister(meter.Collector(func(metrics chan<- prometheus.Metric) {
		mu.Lock()
		defer mu.Unlock()
		topics := o.survey.take(context.Background()).topics
		o.emit(metrics, bounded.fold(topics))
		for namespace, n := range countRunning(topics, &namespaces) {
			metrics <- prometheus.MustNewConstMetric(topicsCount, prometheus.GaugeValue, n, o.broker.Cluster, namespace)
		}
	}))
}

func countRunning(topics []Topic, namespaces *slots[string]) map[string]float64 {
	var present []string
	for _, t := range topics {
		present = append(present, t.Namespace)
	}
	namespaces.assign(slices.Compact(present))
	counts := map[string]float64{}
	for _, t := range topics {
		if !namespaces.held[t.Namespace] {
			t.Namespace = ""
		}
		counts[t.Namespace] += meter.Bit(t.Running)
	}
	return counts
}

func (o *Observer) emit(metrics chan<- prometheus.Metric, rows []row) {
	emitTopic := emitter(metrics, topicFigures, "cluster", "namespace", "topic")
	emitSubscription := emitter(metrics, subscriptionFigures, "cluster", "namespace", "topic", "subscription")
	emitReplication := emitter(metrics, replicationFigures, "cluster", "namespace", "topic", "remote_cluster")
	// Of a namespace's other topics, only the deliveries are counted as a subscription's.
	emitDeliveries := emitter(metrics, slices.DeleteFunc(slices.Clone(subscriptionFigures), func(f meter.Figure[Subscription]) bool {
		return strings.HasPrefix(f.Name, "pulsar_subscription_")
	}), "cluster", "namespace", "topic", "subscription")
	for _, t := range rows {
		emitTopic(t, o.broker.Cluster, t.Namespace, t.Name)
		if t.Name == "" {
			emitDeliveries(Subscription{Out: t.Out}, o.broker.Cluster, t.Namespace, "", "")
		}
		for _, r := range t.Replication {
			emitReplication(r, o.broker.Cluster, t.Namespace, t.Name, r.Cluster)
		}
		for _, sub := range t.Subscriptions {
			emitSubscription(sub, o.broker.Cluster, t.Namespace, t.Name, sub.Name)
		}
	}
}

func emitter[T any](metrics chan<- prometheus.Metric, figures []meter.Figure[T], labels ...string) func(T, ...string) {
	descs := make([]*prometheus.Desc, len(figures))
	for i, f := range figures {
		descs[i] = prometheus.NewDesc(f.Name, f.Help, labels, nil)
	}
	return func(subject T, values ...string) {
		for i, f := range figures {
			// A name that is no UTF-8 cannot be a label, and must not cost the others theirs.
			if m, err := prometheus.NewConstMetric(descs[i], f.Type, f.Of(subject), values...); err == nil {
				metrics <- m
			}
		}
	}
}
