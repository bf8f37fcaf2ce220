package mesh

import (
	"fmt"
	"log/slog"
	"maps"
	"math"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	protocluster "github.com/asynkron/protoactor-go/cluster"
	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/grpc"
	"google.golang.org/grpc/keepalive"

	"github.com/geminga-mq/geminga/actors/kit"
)

const (
	// PulseInterval is how often a Transport needs its Tick.
	PulseInterval = 500 * time.Millisecond
	pingInterval  = 10 * time.Second // the least that gRPC allows
	handshakeTime = 10 * time.Second
	never         = 100 * 365 * 24 * time.Hour
	// flowWindow fixes gRPC's window, which otherwise starts far below one batch.
	flowWindow = 8 << 20
)

// ActorsConfig says how a node's actors reach those of others.
type ActorsConfig struct {
	System          *kit.System
	Cluster         string
	Host, Advertise string
	Port            int
	Keys            func() Keyring
	Codec           *Codec
	Provider        protocluster.ClusterProvider
	Lookup          protocluster.IdentityLookup
	Log             *slog.Logger
}

// Actors is a node's membership of the Proto.Actor cluster.
type Actors struct {
	*protocluster.Cluster
	transport *Transport
	secure    *pinnedTLS
	stop      chan struct{}
	ticking   sync.WaitGroup
}

// Join makes the system a member. It must have no actors of its own yet, since
// this gives it its address. It takes Proto.Actor a second.
func Join(cfg ActorsConfig) (a *Actors, err error) {
	port, err := checkPort(cfg.Host, cfg.Port, "cluster.actor_port")
	if err != nil {
		return nil, err
	}
	host := cfg.Host
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	address := net.JoinHostPort(cfg.Advertise, fmt.Sprint(port))
	secure := newPinnedTLS(cfg.Keys, address)
	remoting := remote.Configure(host, port,
		remote.WithAdvertisedHost(address),
		// Credits bound what is in flight. Proto.Actor cuts its batches by count alone.
		remote.WithServerOptions(grpc.Creds(secure), grpc.ConnectionTimeout(handshakeTime), grpc.MaxRecvMsgSize(math.MaxInt32),
			grpc.InitialWindowSize(flowWindow), grpc.InitialConnWindowSize(flowWindow),
			grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: pingInterval / 2, PermitWithoutStream: true})),
		remote.WithDialOptions(grpc.WithTransportCredentials(secure), grpc.WithNoProxy(),
			grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingInterval, Timeout: maxSilence})))
	remoting.EndpointWriterQueueSize, remoting.EndpointManagerQueueSize, remoting.MaxRetryCount = 256, 256, 1
	settings := protocluster.Configure(cfg.Cluster, cfg.Provider, cfg.Lookup, remoting)
	// Heartbeats go over NATS. Gossip would block a silent member's id for good.
	settings.GossipInterval, settings.HeartbeatExpiration = never, never

	system := cfg.System.Proto()
	a = &Actors{Cluster: protocluster.New(system, settings), transport: NewTransport(system, cfg.Codec, cfg.Log), secure: secure, stop: make(chan struct{})}
	system.EventStream.Subscribe(func(event any) {
		if lost, ok := event.(*remote.EndpointTerminatedEvent); ok {
			a.transport.sever(lost.Address)
		}
	})
	defer func() {
		// This is how it reports a port that has become busy since the check.
		if cause := recover(); cause != nil {
			a, err = nil, fmt.Errorf("open cluster.actor_port: %v", cause)
		}
	}()
	a.StartMember()
	a.ticking.Go(a.tick)
	return a, nil
}

func (a *Actors) tick() {
	ticker := time.NewTicker(PulseInterval)
	defer ticker.Stop()
	for {
		select {
		case <-a.stop:
			return
		case <-ticker.C:
			a.secure.closeRetired()
			a.transport.Tick(time.Now())
		}
	}
}

// Reach turns a PID that came outside a message into one to use here.
func (a *Actors) Reach(pid kit.PID) kit.PID { return a.transport.Reach(pid) }

// Leave closes all links. Cluster.Shutdown would sleep for seconds, and can panic.
func (a *Actors) Leave() {
	close(a.stop)
	a.ticking.Wait()
	a.Gossip.Shutdown()
	a.Remote.Shutdown(false)
	a.transport.mu.Lock()
	addresses := slices.Collect(maps.Keys(a.transport.links))
	a.transport.mu.Unlock()
	for _, address := range addresses {
		a.ActorSystem.EventStream.Publish(&remote.EndpointTerminatedEvent{Address: address})
	}
}
