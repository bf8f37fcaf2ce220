package admin

import (
	"net/http"
	"strings"
	"time"

	"github.com/geminga-mq/geminga/internal/fault"
)

// startPatience is how long a Pulsar client's call waits for a node to start.
const startPatience = 10 * time.Second

// A Door answers for a node from the moment that its port is open. It holds the calls of
// Pulsar's clients meanwhile, since those try another node only after a network error.
type Door struct {
	settled chan struct{}
	routes  http.Handler // nil if the node did not start
}

// NewDoor returns the door of a node that is starting.
func NewDoor() *Door { return &Door{settled: make(chan struct{})} }

// Settle ends the start, once. With nil routes, it has failed.
func (d *Door) Settle(routes http.Handler) {
	d.routes = routes
	close(d.settled)
}

func (d *Door) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case d.opens(r):
		d.routes.ServeHTTP(w, r)
	case r.URL.Path == "/healthz":
		writeJSON(w, http.StatusOK, health{"alive"})
	default:
		writeError(w, fault.New(fault.Unavailable, "the node is starting; its log says what it waits for"))
	}
}

func (d *Door) opens(r *http.Request) bool {
	select {
	case <-d.settled:
		return d.routes != nil
	default:
	}
	if !strings.HasPrefix(r.URL.Path, "/admin/") && !strings.HasPrefix(r.URL.Path, "/lookup/") {
		return false
	}
	select {
	case <-d.settled:
		return d.routes != nil
	case <-r.Context().Done():
	case <-time.After(startPatience):
	}
	return false
}
