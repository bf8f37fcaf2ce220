package archive

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// An operation is something that a node does with objects.
type operation string

const (
	opPut    operation = "put"
	opGet    operation = "get"
	opDelete operation = "delete"
	opClaim  operation = "claim"
)

// logInterval is how often failures of one operation are logged. All are counted.
const logInterval = 10 * time.Second

// A Problem is the last failure of one operation on a node.
type Problem struct {
	Operation string    `json:"operation"`
	Cause     string    `json:"cause"`
	At        time.Time `json:"at"`
	// Passed says that the operation has succeeded since, though maybe on another object.
	Passed bool `json:"passed"`

	logged time.Time
}

type trouble struct {
	mu       sync.Mutex
	problems map[operation]Problem
}

// report notes how an operation has ended, and returns err.
func (a *Archive) report(ctx context.Context, op operation, err error) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return err
	}
	t := &a.trouble
	t.mu.Lock()
	defer t.mu.Unlock()
	last, failed := t.problems[op]
	if err == nil {
		if failed {
			last.Passed = true
			t.problems[op] = last
		}
		return nil
	}
	a.metrics.failures.WithLabelValues(string(op)).Inc()
	next := Problem{Operation: string(op), Cause: err.Error(), At: time.Now(), logged: last.logged}
	if time.Since(last.logged) > logInterval {
		next.logged = next.At
		a.cfg.Log.Error("the archive has failed, and will be tried again", "operation", op, "cause", err)
	}
	if t.problems == nil {
		t.problems = map[operation]Problem{}
	}
	t.problems[op] = next
	return err
}

// Status is the archive as one node sees it.
type Status struct {
	Kind string `json:"kind"`
	// Folder has all the site's objects. It is empty until there has been one.
	Folder string `json:"folder"`
	// Held says that a backup keeps objects from being deleted.
	Held     bool      `json:"held"`
	Problems []Problem `json:"problems"`
	// Shares are those of an archive on the cluster's nodes.
	Shares []Share `json:"shares,omitempty"`
}

// Status must not be called before Start.
func (a *Archive) Status(ctx context.Context) Status {
	view := a.catalog.View()
	status := Status{Kind: a.cfg.Settings.Kind, Held: view.ArchiveHeld(time.Now())}
	status.Folder, _ = view.Archive()
	a.trouble.mu.Lock()
	status.Problems = slices.AppendSeq([]Problem{}, maps.Values(a.trouble.problems))
	a.trouble.mu.Unlock()
	slices.SortFunc(status.Problems, func(a, b Problem) int { return strings.Compare(a.Operation, b.Operation) })
	if s, ok := a.store.(*shelves); ok {
		var err error
		if status.Shares, err = s.shares(ctx); err != nil {
			status.Problems = append(status.Problems, Problem{Operation: "count", Cause: err.Error() + "; if a node has just failed, ask again after the elections", At: time.Now()})
		}
	}
	return status
}

type metrics struct{ objects, bytes, failures, bad *prometheus.CounterVec }

func newMetrics() metrics {
	counter := func(name, help, label string, values ...string) *prometheus.CounterVec {
		c := prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
		for _, value := range values {
			c.WithLabelValues(value)
		}
		return c
	}
	put, get, del := string(opPut), string(opGet), string(opDelete)
	return metrics{
		objects:  counter("geminga_archive_objects_total", "Objects that the node has stored, fetched or deleted.", "operation", put, get, del),
		bytes:    counter("geminga_archive_bytes_total", "Bytes of the objects that the node has stored or fetched.", "operation", put, get),
		failures: counter("geminga_archive_failures_total", "Operations on the archive that have failed.", "operation", put, get, del, string(opClaim)),
		bad:      counter("geminga_archive_bad_objects_total", "Fetches of an object that was missing or damaged.", "cause", "missing", "damaged"),
	}
}

func (m metrics) done(op operation, size int) {
	if m.objects.WithLabelValues(string(op)).Inc(); size > 0 {
		m.bytes.WithLabelValues(string(op)).Add(float64(size))
	}
}

// Measure registers the archive's metrics.
func (a *Archive) Measure(r prometheus.Registerer) {
	r.MustRegister(a.metrics.objects, a.metrics.bytes, a.metrics.failures, a.metrics.bad)
}
