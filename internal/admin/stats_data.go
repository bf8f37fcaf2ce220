package admin

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/millis"
	"github.com/geminga-mq/geminga/topics"
)

// The shapes of Pulsar's stats, and how those of partitions add up.

type inflow struct {
	Rate        float64 `json:"msgRateIn"`
	Throughput  float64 `json:"msgThroughputIn"`
	Messages    int64   `json:"msgInCounter"`
	Bytes       int64   `json:"bytesInCounter"`
	AverageSize float64 `json:"averageMsgSize"`
}

func (f *inflow) add(o inflow) {
	*f = inflow{Rate: f.Rate + o.Rate, Throughput: f.Throughput + o.Throughput, Messages: f.Messages + o.Messages, Bytes: f.Bytes + o.Bytes}
	f.AverageSize = float64(f.Bytes) / float64(max(f.Messages, 1))
}

type outflow struct {
	Rate       float64 `json:"msgRateOut"`
	Throughput float64 `json:"msgThroughputOut"`
	Messages   int64   `json:"msgOutCounter"`
	Bytes      int64   `json:"bytesOutCounter"`
}

func (f *outflow) add(o outflow) {
	*f = outflow{f.Rate + o.Rate, f.Throughput + o.Throughput, f.Messages + o.Messages, f.Bytes + o.Bytes}
}

type activity struct {
	AckRate      float64 `json:"messageAckRate"`
	LastAcked    int64   `json:"lastAckedTimestamp"`
	LastConsumed int64   `json:"lastConsumedTimestamp"`
	LastFlow     int64   `json:"lastConsumedFlowTimestamp"`
}

func (a *activity) add(o activity) {
	*a = activity{a.AckRate + o.AckRate, max(a.LastAcked, o.LastAcked), max(a.LastConsumed, o.LastConsumed), max(a.LastFlow, o.LastFlow)}
}

type clientStats struct {
	Address  string            `json:"address"`
	Since    string            `json:"connectedSince"`
	Version  string            `json:"clientVersion"`
	Metadata map[string]string `json:"metadata"`
}

func (c clientStats) host() string { return c.Address[:strings.LastIndex(c.Address, ":")+1] }

type publisherStats struct {
	ID     uint64        `json:"producerId"`
	Name   string        `json:"producerName"`
	Access topics.Access `json:"accessMode"`
	clientStats
	inflow
}

// givenName matches the end of a name that a node has made up, and so anew for each partition.
var givenName = regexp.MustCompile(`-\d{6,}-\d+$`)

func (p publisherStats) identity() string { return p.host() + givenName.ReplaceAllString(p.Name, "") }

func (p publisherStats) plus(o publisherStats) publisherStats {
	p.add(o.inflow)
	return p
}

type consumerStats struct {
	Name           string  `json:"consumerName"`
	Permits        int64   `json:"availablePermits"`
	Unacked        int64   `json:"unackedMessages"`
	Blocked        bool    `json:"blockedConsumerOnUnackedMsgs"`
	RedeliveryRate float64 `json:"msgRateRedeliver"`
	clientStats
	outflow
	activity
}

func (c consumerStats) identity() string { return c.host() + c.Name }

func (c consumerStats) plus(o consumerStats) consumerStats {
	c.Permits, c.Unacked, c.RedeliveryRate, c.Blocked = c.Permits+o.Permits, c.Unacked+o.Unacked, c.RedeliveryRate+o.RedeliveryRate, c.Blocked || o.Blocked
	c.outflow.add(o.outflow)
	c.activity.add(o.activity)
	return c
}

// merge adds a partition's clients to those of the others. A client of a partitioned
// topic is on each partition, and counts once.
func merge[C any](all, partition []C, identity func(C) string, plus func(C, C) C) []C {
	places := map[string][]int{}
	for i, c := range all {
		places[identity(c)] = append(places[identity(c)], i)
	}
	for _, c := range partition {
		if free := places[identity(c)]; len(free) > 0 {
			all[free[0]], places[identity(c)] = plus(all[free[0]], c), free[1:]
		} else {
			all = append(all, c)
		}
	}
	return all
}

type subscriptionStats struct {
	Type             dispatchers.Type  `json:"type"`
	Durable          bool              `json:"isDurable"`
	Replicated       bool              `json:"isReplicated"`
	Properties       map[string]string `json:"subscriptionProperties"`
	Active           string            `json:"activeConsumerName,omitempty"`
	Backlog          int64             `json:"msgBacklog"`
	BacklogNoDelayed int64             `json:"msgBacklogNoDelayed"`
	BacklogSize      int64             `json:"backlogSize"`
	BacklogMessages  int64             `json:"backlogMessages"`
	Estimated        bool              `json:"backlogIsEstimated"` // in messages and in size, never in entries
	Oldest           int64             `json:"earliestMsgPublishTimeInBacklog"`
	Delayed          int64             `json:"msgDelayed"`
	Unacked          int64             `json:"unackedMessages"`
	Blocked          bool              `json:"blockedSubscriptionOnUnackedMsgs"`
	RedeliveryRate   float64           `json:"msgRateRedeliver"`
	Consumers        []consumerStats   `json:"consumers"`
	// No consumer waits for the mark to pass: a moved key waits only for itself.
	AfterMarkDelete struct{} `json:"consumersAfterMarkDeletePosition"`
	outflow
	activity
}

func (s *subscriptionStats) add(o *subscriptionStats) {
	if len(o.Consumers) > 0 {
		s.Type = o.Type
	}
	s.Backlog += o.Backlog
	s.BacklogNoDelayed += o.BacklogNoDelayed
	s.BacklogSize += o.BacklogSize
	s.BacklogMessages += o.BacklogMessages
	s.Estimated, s.Oldest = s.Estimated || o.Estimated, millis.Earlier(s.Oldest, o.Oldest)
	s.Delayed += o.Delayed
	s.Unacked += o.Unacked
	s.Blocked = s.Blocked || o.Blocked
	s.RedeliveryRate += o.RedeliveryRate
	s.Consumers = merge(s.Consumers, o.Consumers, consumerStats.identity, consumerStats.plus)
	s.outflow.add(o.outflow)
	s.activity.add(o.activity)
}

type topicStats struct {
	inflow
	StorageSize       int64                         `json:"storageSize"`
	OffloadedSize     int64                         `json:"offloadedStorageSize"`
	BacklogSize       int64                         `json:"backlogSize"`
	Oldest            int64                         `json:"earliestMsgPublishTimeInBacklogs"`
	Publishers        []publisherStats              `json:"publishers"`
	WaitingPublishers int                           `json:"waitingPublishers"`
	Subscriptions     map[string]*subscriptionStats `json:"subscriptions"`
	Replication       replicationStats              `json:"replication"`
	Deduplication     string                        `json:"deduplicationStatus"`
	Epoch             *topics.Epoch                 `json:"topicEpoch,omitempty"`
	Owner             string                        `json:"ownerBroker,omitempty"`
	Created           int64                         `json:"topicCreationTimeStamp"`
	LastPublish       int64                         `json:"lastPublishTimeStamp"`
	outflow
}

func newTopicStats() *topicStats {
	return &topicStats{Publishers: []publisherStats{}, Subscriptions: map[string]*subscriptionStats{}, Replication: replicationStats{}, Deduplication: "Disabled"}
}

func (t *topicStats) add(o *topicStats) {
	t.inflow.add(o.inflow)
	t.outflow.add(o.outflow)
	t.Replication.add(o.Replication)
	t.StorageSize += o.StorageSize
	t.OffloadedSize += o.OffloadedSize
	t.BacklogSize += o.BacklogSize
	t.Oldest = millis.Earlier(t.Oldest, o.Oldest)
	t.Publishers = merge(t.Publishers, o.Publishers, publisherStats.identity, publisherStats.plus)
	t.WaitingPublishers += o.WaitingPublishers
	t.Deduplication, t.Created, t.LastPublish = o.Deduplication, cmp.Or(t.Created, o.Created), max(t.LastPublish, o.LastPublish)
	for name, sub := range o.Subscriptions {
		if t.Subscriptions[name] == nil {
			t.Subscriptions[name] = &subscriptionStats{Type: sub.Type, Durable: sub.Durable, Replicated: sub.Replicated, Properties: sub.Properties, Consumers: []consumerStats{}}
		}
		t.Subscriptions[name].add(sub)
	}
}

type partitionedStats struct {
	*topicStats
	Metadata   partitionsData         `json:"metadata"`
	Partitions map[string]*topicStats `json:"partitions"`
}
