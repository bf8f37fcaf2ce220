package admin

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/broker"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/meter"
	"github.com/geminga-mq/geminga/internal/millis"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/session"
	"github.com/geminga-mq/geminga/topics"
)

func (s *server) stats(r *http.Request, name names.Topic) (any, error) { return s.topicStats(r, name) }

func (s *server) topicStats(r *http.Request, name names.Topic) (*topicStats, error) {
	d, err := s.Broker.Describe(r.Context(), name)
	if err != nil {
		return nil, err
	}
	topic, err := s.Broker.Catalog.View().Topic(name)
	stats := newTopicStats()
	stats.inflow, stats.LastPublish, stats.Created = inflowOf(d.In), unixMilli(d.In.Last), unixMilli(topic.Created)
	stats.WaitingPublishers, stats.Epoch, stats.Owner = d.Waiting, d.Epoch, d.Node
	if stats.Replication = replicationOf(d.Replication); d.Deduplication {
		stats.Deduplication = "Enabled"
	}
	_, stats.StorageSize = stored(d.Ledgers)
	stats.OffloadedSize = offloaded(d.Ledgers)
	if !flag(r, "excludePublishers") {
		for _, p := range d.Producers {
			stats.Publishers = append(stats.Publishers, publisherStats{
				ID: p.Client.ID, Name: p.Client.Name, Access: p.Access, clientStats: clientOf(p.Client), inflow: inflowOf(p.In),
			})
		}
	}
	// Stats are wanted most when the archive is down, so a glance does without it.
	optional := stats.OffloadedSize > 0 && !flag(r, "getPreciseBacklog")
	if optional {
		ctx, cancel := context.WithTimeout(r.Context(), archiveGlance)
		defer cancel()
		r = r.WithContext(ctx)
	}
	for i, sub := range d.Subscriptions {
		one := subscriptionOf(sub, d.Dispatchers[i])
		if one.Backlog > 0 && name.Domain == names.Persistent {
			switch err := s.weigh(r, one, name, sub, len(d.Subscriptions)); {
			case err == nil, errors.Is(err, fault.SubscriptionNotFound):
			case optional:
				one.guessBacklog(d.Ledgers)
			default:
				return nil, err
			}
		}
		if flag(r, "excludeConsumers") {
			one.Consumers = []consumerStats{}
		}
		stats.Subscriptions[sub.Name] = one
		stats.outflow.add(one.outflow)
		stats.BacklogSize, stats.Oldest = max(stats.BacklogSize, one.BacklogSize), millis.Earlier(stats.Oldest, one.Oldest)
	}
	return stats, err
}

// weigh counts the messages and bytes of a backlog's beginning, and estimates the
// rest by them. A topic's subscriptions share what one request may read.
func (s *server) weigh(r *http.Request, into *subscriptionStats, topic names.Topic, sub topics.SubscriptionStats, among int) error {
	budget := int64(glanceBytes)
	if flag(r, "getPreciseBacklog") {
		budget = analysisBytes
	}
	w, err := s.Broker.Weigh(r.Context(), topic, sub, budget/int64(among))
	if err == nil {
		into.Backlog, into.BacklogMessages, into.BacklogSize = w.Entries+w.Unread, w.Scale(w.Messages), w.Scale(w.Bytes)
		into.BacklogNoDelayed, into.Estimated, into.Oldest = max(into.Backlog-into.Delayed, 0), w.Unread > 0, w.FirstPublished
	}
	return err
}

func stored(ledgers []topics.LedgerStats) (entries, size int64) {
	for _, l := range ledgers {
		entries, size = entries+l.Entries, size+l.Size
	}
	return entries, size
}

func subscriptionOf(sub topics.SubscriptionStats, d dispatchers.Stats) *subscriptionStats {
	stats := &subscriptionStats{
		Type: cmp.Or(d.Type, "None"), Durable: sub.Durable, Replicated: sub.Replicated, Properties: object(sub.Properties), Active: d.ActiveConsumer,
		Backlog: d.Backlog, BacklogNoDelayed: d.Backlog - d.Delayed, Delayed: d.Delayed, Unacked: d.Unacked, Blocked: d.Throttled,
		outflow: outflowOf(d.Out), RedeliveryRate: d.Redelivered.MessageRate, Consumers: []consumerStats{},
	}
	for _, c := range d.Consumers {
		one := consumerStats{
			Name: c.Client.Name, clientStats: clientOf(c.Client), outflow: outflowOf(c.Out),
			Permits: c.Permits, Unacked: c.Unacked, Blocked: c.Blocked, RedeliveryRate: c.Redelivered.MessageRate,
			activity: activity{
				AckRate: c.Acked.MessageRate, LastAcked: unixMilli(c.Acked.Last), LastConsumed: unixMilli(c.Out.Last), LastFlow: unixMilli(c.LastFlow),
			},
		}
		stats.Consumers = append(stats.Consumers, one)
		stats.activity.add(one.activity)
	}
	return stats
}

func (s *server) partitionedStats(r *http.Request, name names.Topic) (any, error) {
	partitions, err := s.partitionsOf(name)
	if err != nil {
		return nil, err
	}
	each := make([]*topicStats, len(partitions))
	err = broker.Each(partitions, func(i int, partition names.Topic) (err error) {
		each[i], err = s.topicStats(r, partition)
		return err
	})
	if err != nil {
		return nil, err
	}
	all := partitionedStats{topicStats: newTopicStats(), Metadata: partitionsData{Partitions: len(each)}, Partitions: map[string]*topicStats{}}
	for i, one := range each {
		if all.add(one); r.URL.Query().Get("perPartition") != "false" {
			all.Partitions[partitions[i].String()] = one
		}
	}
	return all, nil
}

func inflowOf(m meter.Reading) inflow {
	var in inflow
	in.add(inflow{Rate: m.MessageRate, Throughput: m.ByteRate, Messages: m.Messages, Bytes: m.Bytes})
	return in
}

func outflowOf(m meter.Reading) outflow {
	return outflow{Rate: m.MessageRate, Throughput: m.ByteRate, Messages: m.Messages, Bytes: m.Bytes}
}

func clientOf(c session.Client) clientStats {
	return clientStats{Address: "/" + c.Address, Since: timestamp(c.Since), Version: c.Version, Metadata: object(c.Metadata)}
}

func timestamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z07:00") }

// unixMilli is 0 for the zero time.
func unixMilli(t time.Time) int64 { return max(t.UnixMilli(), 0) }
