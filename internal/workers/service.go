package workers

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"sync"

	"github.com/geminga-mq/geminga/internal/auth"
	"github.com/geminga-mq/geminga/internal/broker"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/work"
)

// maxStreams is the most workers' streams that a node serves at once.
const maxStreams = 4096

var errStopping = fault.New(fault.Unavailable, "the node is stopping; try another")

// A Service may be used from any goroutine. As a [work.Node] it serves the actors
// that its own node hosts, which need no credentials.
type Service struct {
	broker     *broker.Broker
	maxMessage int64
	log        *slog.Logger

	alive   context.Context
	cancel  context.CancelCauseFunc
	mu      sync.Mutex
	streams int
	running sync.WaitGroup
}

// New returns a service whose workers may emit messages of up to maxMessage bytes.
func New(b *broker.Broker, maxMessage int64, log *slog.Logger) *Service {
	s := &Service{broker: b, maxMessage: maxMessage, log: log}
	s.alive, s.cancel = context.WithCancelCause(context.Background())
	return s
}

// Close ends every stream.
func (s *Service) Close() {
	s.mu.Lock()
	s.cancel(errStopping)
	s.mu.Unlock()
	s.running.Wait()
}

// Serve takes over a worker's connection, and returns at once. The worker must
// declare the actor that caller was let in for.
func (s *Service) Serve(raw io.ReadWriteCloser, caller auth.Caller, actor names.Keyed, address string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.alive.Err() != nil || s.streams >= maxStreams {
		_ = raw.Close() // The worker tries again, and elsewhere if it can.
		return
	}
	s.streams++
	s.running.Go(func() {
		st := &stream{Service: s, conn: work.NewConn(raw, work.MaxFromWorker), caller: caller, actor: actor, address: address}
		st.serve()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.streams--
	})
}

// Join implements [work.Node].
func (s *Service) Join(ctx context.Context, d *work.Declaration) (*work.Stream, error) {
	actor, err := names.ParseKeyed(d.Actor)
	if err != nil {
		return nil, refusalOf(err)
	}
	near, far := net.Pipe()
	s.Serve(far, auth.Anyone, actor, "hosted")
	return work.Open(ctx, near, d)
}

// Get implements [work.Node].
func (s *Service) Get(ctx context.Context, actor, key string) (*work.State, error) {
	name, err := names.ParseKeyed(actor)
	if err != nil {
		return nil, refusalOf(err)
	}
	found, err := s.Read(ctx, name, key)
	if err != nil {
		return nil, refusalOf(err)
	}
	return found.Stored(), nil
}

func refusalOf(err error) *work.Refusal {
	passing := errors.Is(err, fault.Unavailable) || errors.Is(err, fault.Overloaded) || fault.From(err).Kind == fault.Internal
	return &work.Refusal{Reason: err.Error(), Passing: passing}
}

func malformed(format string, args ...any) error {
	return fault.New(fault.Invalid, "the worker broke the protocol: %s", fmt.Sprintf(format, args...))
}
