package admin

import (
	"net/http"
	"time"

	"github.com/geminga-mq/geminga/internal/auth"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/topics"
)

// archiveGlance is how long stats wait for the archived beginnings of backlogs.
const archiveGlance = 2 * time.Second

type offloadStatus struct {
	Status     string        `json:"status"`
	LastError  string        `json:"lastError"`
	FirstLocal offloadBorder `json:"firstUnoffloadedMessage"`
	// Size is that of all archived ledgers, whatever has moved them.
	Size int64 `json:"offloadedStorageSize"`
}

type offloadBorder struct {
	Ledger    int64 `json:"ledgerId"`
	Entry     int64 `json:"entryId"`
	Partition int   `json:"partitionIndex"`
}

func (s *server) routeArchive() {
	s.handle("GET /api/v1/archive", auth.Superuser, func(r *http.Request) (any, error) { return s.Archive.Status(r.Context()), nil })
	s.handle("POST /api/v1/archive/adopt", auth.Superuser, func(r *http.Request) (any, error) { return nil, s.Archive.Adopt(r.Context()) })
	for _, domain := range names.Domains {
		route(s, "PUT"+topicPath(domain)+"/offload", auth.TenantAdmin, topicIn(domain), s.offload)
		route(s, "GET"+topicPath(domain)+"/offload", auth.TenantAdmin, topicIn(domain), s.offloadStatus)
	}
}

func (s *server) offload(r *http.Request, name names.Topic) (any, error) {
	var body position
	if err := readJSON(r, &body); err != nil {
		return nil, err
	}
	before, err := body.id()
	if err != nil {
		return nil, err
	}
	return nil, s.Broker.Tell(r.Context(), name, topics.Offload{Before: before})
}

// offloadStatus also shows a failure of what the thresholds have started.
func (s *server) offloadStatus(r *http.Request, name names.Topic) (any, error) {
	stats, err := s.Broker.Stats(r.Context(), name)
	status, first := offloadStatus{Status: "NOT_RUN", Size: offloaded(stats.Ledgers)}, entry.Earliest
	switch a := stats.Archive; {
	case a.Failure != "":
		status.Status, status.LastError = "ERROR", a.Failure
	case a.Running:
		status.Status = "RUNNING"
	case a.Asked:
		status.Status, first = "SUCCESS", a.FirstLocal
	}
	status.FirstLocal = offloadBorder{first.Ledger, first.Entry, -1}
	return status, err
}

// offloaded returns the size of the ledgers that the archive has.
func offloaded(ledgers []topics.LedgerStats) (size int64) {
	for _, l := range ledgers {
		if l.Archived {
			size += l.Size
		}
	}
	return size
}

// guessBacklog takes each entry for one message of the topic's mean size.
func (s *subscriptionStats) guessBacklog(ledgers []topics.LedgerStats) {
	entries, size := stored(ledgers)
	s.BacklogMessages, s.BacklogSize, s.Estimated = s.Backlog, s.Backlog*(size/max(entries, 1)), true
}
