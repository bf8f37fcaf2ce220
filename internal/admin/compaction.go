package admin

import (
	"cmp"
	"net/http"

	"github.com/geminga-mq/geminga/internal/auth"
	"github.com/geminga-mq/geminga/internal/broker"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/topics"
)

// compactionCursor is the subscription that Pulsar compacts with. Deleting it is
// how its operators drop a compacted view.
const compactionCursor = "__compaction"

type compactionStatus struct {
	Status    string `json:"status"`
	LastError string `json:"lastError"`
}

func (s *server) routeCompaction(domain names.Domain) {
	on := func(method, suffix string, rule auth.Rule, h handler[names.Topic]) {
		route(s, method+topicPath(domain)+suffix, rule, topicIn(domain), h)
	}
	on("GET", "/compaction", auth.Lookup, s.compactionStatus)
	on("PUT", "/compaction", auth.TenantAdmin, func(r *http.Request, name names.Topic) (any, error) {
		return nil, s.Broker.TellMembers(r.Context(), name, topics.Compact{}, fault.NotFound)
	})
	for _, suffix := range []string{"/compaction", "/subscription/" + compactionCursor} {
		on("DELETE", suffix, auth.TenantAdmin, func(r *http.Request, name names.Topic) (any, error) {
			return nil, s.Broker.TellMembers(r.Context(), name, topics.Uncompact{}, fault.SubscriptionNotFound)
		})
	}
}

// compactionStatus of a partitioned topic is a success only once every partition's is.
func (s *server) compactionStatus(r *http.Request, name names.Topic) (any, error) {
	members, err := s.Broker.Members(name)
	if err != nil {
		return nil, err
	}
	runs := make([]*topics.CompactionStats, len(members))
	err = broker.Each(members, func(i int, member names.Topic) error {
		stats, err := s.Broker.Stats(r.Context(), member)
		runs[i] = stats.Compaction
		return err
	})
	var (
		all    topics.CompactionStats
		notRun bool
	)
	for _, run := range runs {
		if notRun = notRun || run == nil; run != nil {
			all.Running, all.Failure = all.Running || run.Running, cmp.Or(all.Failure, run.Failure)
		}
	}
	switch {
	case all.Running:
		return compactionStatus{Status: "RUNNING"}, err
	case all.Failure != "":
		return compactionStatus{"ERROR", all.Failure}, err
	case notRun:
		return compactionStatus{Status: "NOT_RUN"}, err
	}
	return compactionStatus{Status: "SUCCESS"}, err
}
