package gateway

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/broker"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/identity"
	"github.com/geminga-mq/geminga/internal/wire"
)

const (
	acceptPause = 100 * time.Millisecond

	minWindow = 64 << 10
	maxWindow = 4 << 20
)

// Config says how to serve clients.
type Config struct {
	Broker    *broker.Broker
	Addresses broker.Addresses
	// MaxConnections is the most clients' sockets that are kept. More are closed.
	MaxConnections int
	MaxMessageSize int
	KeepAlive      time.Duration
	// InboundMemory is for sends and acks that are not yet durable, and
	// OutboundMemory for deliveries that have not reached a socket, in bytes.
	InboundMemory, OutboundMemory int64
	// SendRefusal returns why no send can be stored now, or nil.
	SendRefusal func() *fault.Error
	// Shaken reports whether clients may be coming back from a node that has gone down.
	Shaken   func() bool
	Verifier *identity.Verifier
	Log      *slog.Logger
}

// A Gateway is what a node's connections share.
type Gateway struct {
	Config
	listeners []net.Listener
	child     *kit.Child
	running   sync.WaitGroup
	stop      context.CancelFunc

	inbound    *semaphore.Weighted
	room       *room
	consumers  atomic.Int64
	namePrefix string
	lastName   atomic.Uint64
}

// Serve accepts clients until Close.
func Serve(listeners []net.Listener, cfg Config) *Gateway {
	g := &Gateway{
		Config: cfg, listeners: listeners,
		// Deduplication goes by name, so no later start may repeat one.
		namePrefix: fmt.Sprintf("%s-%d", cfg.Broker.Cluster, rand.Int64N(1<<48)),
	}
	g.inbound = semaphore.NewWeighted(max(cfg.InboundMemory, int64(g.maxFrame())+maxBatchCost))
	g.room = &room{bytes: semaphore.NewWeighted(max(cfg.InboundMemory/2, 2*int64(g.maxFrame())))}
	g.child = cfg.Broker.System.Spawn(kit.Spec{Kind: "gateway", Name: listeners[0].Addr().String(), New: func() kit.Actor {
		return &supervisor{gateway: g, connections: map[*kit.Child]struct{}{}}
	}})
	var ctx context.Context
	if ctx, g.stop = context.WithCancel(context.Background()); g.Verifier.On() {
		g.followAccess(ctx)
	}
	for _, listener := range listeners {
		g.running.Go(func() { g.accept(listener) })
	}
	return g
}

// Close stops accepting, lets what clients have sent be confirmed, and closes
// their sockets.
func (g *Gateway) Close(ctx context.Context) (err error) {
	for _, listener := range g.listeners {
		err = errors.Join(err, listener.Close())
	}
	g.stop()
	g.running.Wait()
	_, drainErr := kit.Ask[kit.Done](ctx, g.Broker.System, g.child.PID(), drain{})
	return errors.Join(err, drainErr)
}

func (g *Gateway) accept(listener net.Listener) {
	for {
		socket, err := listener.Accept()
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
			_ = bare(socket).Close() // Nothing was written to it.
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
