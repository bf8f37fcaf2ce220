package gateway

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/broker"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/wire"
)

const (
	// MaxConnections is the most clients' sockets that a node keeps. More are closed.
	MaxConnections = 20_000
	acceptPause    = 100 * time.Millisecond

	minWindow = 64 << 10
	maxWindow = 4 << 20
)

// Config says how to serve clients.
type Config struct {
	Broker         *broker.Broker
	Addresses      broker.Addresses
	MaxMessageSize int
	KeepAlive      time.Duration
	// InboundMemory is for sends and acks that are not yet durable, and
	// OutboundMemory for deliveries that have not reached a socket, in bytes.
	InboundMemory, OutboundMemory int64
	// SendRefusal returns why no send can be stored now, or nil.
	SendRefusal func() *fault.Error
	Log         *slog.Logger
}

// A Gateway is what a node's connections share.
type Gateway struct {
	Config
	listener  net.Listener
	child     *kit.Child
	accepting chan struct{} // closed when that has ended

	inbound    *semaphore.Weighted
	consumers  atomic.Int64
	namePrefix string
	lastName   atomic.Uint64
}

// Serve accepts clients until Close.
func Serve(listener net.Listener, cfg Config) *Gateway {
	g := &Gateway{
		Config: cfg, listener: listener, accepting: make(chan struct{}),
		// Deduplication goes by name, so no later start may repeat one.
		namePrefix: fmt.Sprintf("%s-%d", cfg.Broker.Cluster, rand.Int64N(1<<48)),
	}
	g.inbound = semaphore.NewWeighted(max(cfg.InboundMemory, int64(g.maxFrame())+maxBatchCost))
	g.child = cfg.Broker.System.Spawn(kit.Spec{Kind: "gateway", Name: listener.Addr().String(), New: func() kit.Actor {
		return &supervisor{gateway: g, connections: map[*kit.Child]struct{}{}}
	}})
	go g.accept()
	return g
}

// Close stops accepting, lets what clients have sent be confirmed, and closes
// their sockets.
func (g *Gateway) Close(ctx context.Context) error {
	err := g.listener.Close()
	<-g.accepting
	_, drainErr := kit.Ask[kit.Done](ctx, g.Broker.System, g.child.PID(), drain{})
	return errors.Join(err, drainErr)
}

func (g *Gateway) accept() {
	defer close(g.accepting)
	for {
		socket, err := g.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			// Out of file descriptors, most likely. Some will come free.
			g.Log.Error("cannot accept a client", "cause", err)
			time.Sleep(acceptPause)
			continue
		}
		if _, err := kit.Ask[kit.Done](context.Background(), g.Broker.System, g.child.PID(), accepted{socket}); err != nil {
			g.Log.Warn("client refused", "address", socket.RemoteAddr().String(), "cause", err)
			_ = socket.Close() // Nothing was written to it.
		}
	}
}

func (g *Gateway) maxFrame() int { return g.MaxMessageSize + wire.Slack }

// window is a consumer's share of the memory for deliveries.
func (g *Gateway) window() int64 {
	return min(max(g.OutboundMemory/max(g.consumers.Load(), 1), minWindow), maxWindow)
}

func (g *Gateway) newProducerName() string {
	return fmt.Sprintf("%s-%d", g.namePrefix, g.lastName.Add(1))
}

type (
	accepted struct{ socket net.Conn }
	// drain has connections finish. The supervisor answers once all have.
	drain struct{}
)

// The supervisor is the parent of every connection.
type supervisor struct {
	gateway     *Gateway
	host        *kit.Host
	connections map[*kit.Child]struct{}
	drained     kit.PID
}

func (s *supervisor) Start(h *kit.Host) { s.host = h }

func (s *supervisor) Stop() {}

func (s *supervisor) Receive(msg any) {
	switch msg := msg.(type) {
	case accepted:
		if len(s.connections) >= MaxConnections {
			s.host.Reply(fault.New(fault.Overloaded, "the node has the limit of %d connections", MaxConnections))
			return
		}
		s.serve(msg.socket)
		s.host.Reply(kit.Done{})
	case drain:
		s.drained = s.host.Sender()
		for child := range s.connections {
			s.host.Send(child.PID(), msg)
		}
		s.reportIfDrained()
	}
}

func (s *supervisor) serve(socket net.Conn) {
	var child *kit.Child
	child = s.host.Spawn(kit.Spec{
		Kind: "connection", Name: socket.RemoteAddr().String(), Temporary: true,
		New: func() kit.Actor { return newConnection(s.gateway, socket) },
		Gone: func() {
			delete(s.connections, child)
			s.reportIfDrained()
		},
	})
	s.connections[child] = struct{}{}
}

func (s *supervisor) reportIfDrained() {
	if len(s.connections) == 0 {
		s.host.Send(s.drained, kit.Done{})
	}
}
