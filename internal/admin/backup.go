package admin

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/geminga-mq/geminga/internal/auth"
	"github.com/geminga-mq/geminga/internal/backup"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/sleep"
)

const (
	// backupStart is how long a backup waits to begin. It outlasts a failover.
	backupStart = time.Minute
	backupRetry = 250 * time.Millisecond
	// It may then take any time, if its client takes each backupStep bytes within backupStall.
	backupStep  = 256 << 10
	backupStall = time.Minute
)

func (s *server) routeBackup() {
	var running sync.Mutex
	s.handle("POST /api/v1/backup", auth.Superuser, func(*http.Request) (any, error) {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !running.TryLock() {
				writeError(w, fault.New(fault.Overloaded, "this node is sending a backup already; wait for its end"))
				return
			}
			defer running.Unlock()
			if err := s.sendBackup(w, r); err != nil {
				writeError(w, err)
			}
		}), nil
	})
}

// sendBackup returns an error only if it has sent nothing.
func (s *server) sendBackup(w http.ResponseWriter, r *http.Request) error {
	start, cancel := context.WithTimeout(r.Context(), backupStart)
	defer cancel()
	release, err := s.holdArchive(start)
	if err != nil {
		return err
	}
	defer release()
	cut, err := s.Broker.Placement.Cut(start)
	if err != nil {
		return err
	}
	defer cut.Close()
	w.Header().Set("Content-Type", "application/octet-stream")
	source := backup.Source{Cluster: s.Broker.Cluster, Taken: time.Now(), Catalog: cut.Catalog, Pages: cut.Pages, Object: s.Archive.Get}
	if err := backup.Write(r.Context(), patientWriter{w}, source); err != nil {
		s.Log.Warn("backup failed", "address", r.RemoteAddr, "cause", err)
		// The client is told the cause, and one that does not look still sees a broken transfer.
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	}
	s.Log.Info("backup sent", "address", r.RemoteAddr, "took", time.Since(source.Taken))
	return nil
}

// holdArchive waits for a catalog that has no owner, as a cut does.
func (s *server) holdArchive(ctx context.Context) (release func(), err error) {
	for {
		if release, err = s.Archive.Hold(ctx); !errors.Is(err, fault.Unavailable) {
			return release, err
		}
		if !sleep.For(ctx, backupRetry) {
			return nil, fault.New(fault.Unavailable, "a backup needs the catalog, which is not served; start a majority of the nodes, and try again")
		}
	}
}

// A patientWriter renews the server's deadline for as long as the client reads.
type patientWriter struct{ to http.ResponseWriter }

func (w patientWriter) Write(data []byte) (written int, err error) {
	for step := range slices.Chunk(data, backupStep) {
		if err := http.NewResponseController(w.to).SetWriteDeadline(time.Now().Add(backupStall)); err != nil {
			return written, err
		}
		n, err := w.to.Write(step)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}
