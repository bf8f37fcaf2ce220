package geo

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/geminga-mq/geminga/internal/broker"
	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/sleep"
	"github.com/geminga-mq/geminga/internal/wire/pb"
)

// redialPause is how long a failure to connect stands, however many replicators ask.
const redialPause = 200 * time.Millisecond

var (
	errStopping = errors.New("the node is stopping")
	errChanged  = errors.New("the cluster's settings have changed")
)

// A Service is a node's way to the other clusters. Any goroutine may use it.
type Service struct {
	broker *broker.Broker
	log    *slog.Logger
	whole  <-chan struct{}

	mu      sync.Mutex
	alive   context.Context
	stop    context.CancelCauseFunc
	running sync.WaitGroup
	lines   map[lineKey]*line
}

// A lineKey has no address for a connection to any of the cluster's listed nodes.
type lineKey struct {
	remote  catalog.Remote
	address string
}

// A line is one attempt to connect, and the connection while that lasts.
type line struct {
	cut   context.CancelCauseFunc
	ready chan struct{} // closed once the rest is set
	conn  *conn
	err   error
}

// New returns a service that uses b only once whole is closed.
func New(b *broker.Broker, whole <-chan struct{}, log *slog.Logger) *Service {
	s := &Service{broker: b, whole: whole, log: log, lines: map[lineKey]*line{}}
	s.alive, s.stop = context.WithCancelCause(context.Background())
	return s
}

// Close ends all connections, and refuses new ones.
func (s *Service) Close() {
	s.mu.Lock()
	s.stop(errStopping)
	s.mu.Unlock()
	s.running.Wait()
}

// connect returns the node's one connection to an address of a cluster.
func (s *Service) connect(ctx context.Context, cluster, address string) (*conn, route, error) {
	remote, err := s.broker.Catalog.View().Remote(cluster)
	if err != nil {
		return nil, route{}, fmt.Errorf("this cluster does not know cluster %s; add it with `geminga admin clusters create`", cluster)
	}
	to, err := routeTo(remote)
	if err != nil {
		return nil, to, err
	}
	l := s.line(lineKey{remote, address}, to)
	if l == nil {
		return nil, to, errStopping
	}
	select {
	case <-ctx.Done():
		return nil, to, ctx.Err()
	case <-l.ready:
		return l.conn, to, l.err
	}
}

// line returns nil once the service is closed.
func (s *Service) line(key lineKey, to route) *line {
	s.mu.Lock()
	defer s.mu.Unlock()
	if l := s.lines[key]; l != nil || s.alive.Err() != nil {
		return l
	}
	ctx, cut := context.WithCancelCause(s.alive)
	l := &line{cut: cut, ready: make(chan struct{})}
	if s.lines[key] = l; key.address != "" {
		to.hosts = []string{key.address}
	}
	s.running.Go(func() {
		l.run(ctx, to)
		cut(nil)
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.lines, key)
	})
	return l
}

func (l *line) run(ctx context.Context, to route) {
	var serve func()
	for _, i := range rand.Perm(len(to.hosts)) {
		if l.conn, serve, l.err = dial(ctx, to, to.hosts[i]); l.err == nil {
			break
		}
	}
	if close(l.ready); l.err == nil {
		serve()
	} else {
		sleep.For(ctx, redialPause)
	}
}

// cutOutdated ends the connections that were made under settings which no longer hold.
func (s *Service) cutOutdated(view *catalog.View) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, l := range s.lines {
		if now, _ := view.Remote(key.remote.Name); now != key.remote {
			l.cut(errChanged)
		}
	}
}

// share tells a cluster one thing. It fills in all but the subject.
func (s *Service) share(ctx context.Context, cluster string, share *pb.Share) error {
	c, _, err := s.connect(ctx, cluster, "")
	if err != nil {
		return err
	}
	sent := &pb.Share{Request: c.newID(), From: s.broker.Cluster, To: cluster, Subject: share.Subject}
	_, err = c.call(ctx, sent.Request, &pb.Command{Body: &pb.Command_Share{Share: sent}})
	return err
}
