package admin

import (
	"cmp"
	"net/http"
	"time"

	"github.com/geminga-mq/geminga/internal/auth"
	"github.com/geminga-mq/geminga/internal/broker"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/topics"
)

// replicatorStats have Pulsar's shape, and its last two fields are more.
type replicatorStats struct {
	// Connected is false while attempts to send fail. With nothing to send, none is made.
	Connected     bool    `json:"connected"`
	RateIn        float64 `json:"msgRateIn"`
	ThroughputIn  float64 `json:"msgThroughputIn"`
	MessagesIn    int64   `json:"msgInCount"`
	RateOut       float64 `json:"msgRateOut"`
	ThroughputOut float64 `json:"msgThroughputOut"`
	MessagesOut   int64   `json:"msgOutCount"`
	Backlog       int64   `json:"replicationBacklog"`
	Delay         int64   `json:"replicationDelayInSeconds"`
	Inbound       string  `json:"inboundConnection,omitempty"`
	InboundSince  string  `json:"inboundConnectedSince,omitempty"`
	Outbound      string  `json:"outboundConnection,omitempty"`
	OutboundSince string  `json:"outboundConnectedSince,omitempty"`
	DelayMillis   int64   `json:"replicationDelayInMillis"`
	Blocked       string  `json:"blockedBy,omitempty"`
}

// replicationStats are by cluster.
type replicationStats map[string]replicatorStats

func replicationOf(all []topics.ReplicationStats) replicationStats {
	stats := replicationStats{}
	for _, r := range all {
		lag := r.Lag(time.Now())
		one := replicatorStats{
			Connected: r.Blocked == "", Blocked: r.Blocked, Backlog: r.Backlog, Delay: int64(lag.Seconds()), DelayMillis: lag.Milliseconds(),
			RateIn: r.In.MessageRate, ThroughputIn: r.In.ByteRate, MessagesIn: r.In.Messages, Inbound: r.InboundAddress,
			RateOut: r.Out.MessageRate, ThroughputOut: r.Out.ByteRate, MessagesOut: r.Out.Messages, Outbound: r.Address,
		}
		if one.Inbound != "" {
			one.InboundSince = timestamp(r.InboundSince)
		}
		if one.Outbound != "" {
			one.OutboundSince = timestamp(r.Since)
		}
		stats[r.Cluster] = one
	}
	return stats
}

func (stats replicationStats) add(partition replicationStats) {
	for cluster, o := range partition {
		s := stats[cluster]
		s.RateIn, s.ThroughputIn, s.MessagesIn = s.RateIn+o.RateIn, s.ThroughputIn+o.ThroughputIn, s.MessagesIn+o.MessagesIn
		s.RateOut, s.ThroughputOut, s.MessagesOut = s.RateOut+o.RateOut, s.ThroughputOut+o.ThroughputOut, s.MessagesOut+o.MessagesOut
		s.Backlog, s.Delay, s.DelayMillis = s.Backlog+o.Backlog, max(s.Delay, o.Delay), max(s.DelayMillis, o.DelayMillis)
		s.Blocked = cmp.Or(s.Blocked, o.Blocked)
		s.Connected = s.Blocked == ""
		stats[cluster] = s
	}
}

func (s *server) routeReplicatedSubscriptions(domain names.Domain) {
	path := subscriptionPath(domain) + "/replicatedSubscriptionStatus"
	route(s, "GET"+path, auth.Consume, subscriptionIn(domain), s.replicatedStatus)
	route(s, "POST"+path, auth.Consume, subscriptionIn(domain), func(r *http.Request, sub subscription) (any, error) {
		msg := topics.Replicate{Subscription: sub.name}
		if err := readJSON(r, &msg.State); err != nil || msg.State == nil {
			return nil, fault.New(fault.Invalid, "send true or false as the body")
		}
		return nil, s.Broker.TellMembers(r.Context(), sub.topic, msg, fault.SubscriptionNotFound)
	})
}

// replicatedStatus answers for each partition.
func (s *server) replicatedStatus(r *http.Request, sub subscription) (any, error) {
	members, err := s.Broker.Members(sub.topic)
	if err != nil {
		return nil, err
	}
	answers, status := make([]topics.Replicate, len(members)), map[string]*bool{}
	err = broker.Each(members, func(i int, member names.Topic) (err error) {
		answers[i], err = broker.Ask[topics.Replicate](r.Context(), s.Broker, member, topics.Replicate{Subscription: sub.name})
		return err
	})
	for i, member := range members {
		status[member.String()] = answers[i].State
	}
	return status, err
}
