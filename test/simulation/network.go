package simulation

import (
	"context"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	protocluster "github.com/asynkron/protoactor-go/cluster"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/cluster"
	"github.com/geminga-mq/geminga/internal/mesh"
	"github.com/geminga-mq/geminga/internal/sleep"
)

// A cargo is a kind of packet.
type cargo string

const (
	heartbeats  cargo = "heartbeat"
	appends     cargo = "append"
	answers     cargo = "append's answer"
	republished cargo = "republished record"
	requests    cargo = "other request to a log"
	envelopes   cargo = "actor's message"
)

const (
	// logHost is where the logs are. Nodes reach it, or not, as they do each other.
	logHost = "logs"
	// maxQueued is how many packets wait for a listener. More are dropped.
	maxQueued = 256
)

type route struct{ from, to string }

// A network carries packets in order, until the weather or a cut has it do worse.
type network struct {
	world    *world
	cuts     map[route]int
	arrivals map[route]time.Time
	// trouble is the odds, if not 0, against a mishap to a packet.
	trouble int
}

func (n *network) send(r route, c cargo, arrive func()) {
	if n.cuts[r] > 0 {
		return
	}
	now, late := time.Now(), pick(20*time.Millisecond, 400*time.Millisecond, 5*time.Second)
	if n.trouble > 0 && oneIn(n.trouble) {
		mishap := pick(packetLost, packetDelayed, packetDoubled)
		if n.world.happened(mishap + event(c)); mishap != packetLost {
			n.after(upTo(late), arrive)
		}
		if mishap != packetDoubled {
			return
		}
	}
	delay := max(100*time.Microsecond+upTo(2*time.Millisecond), n.arrivals[r].Sub(now))
	n.arrivals[r] = now.Add(delay)
	n.after(delay, arrive)
}

func (n *network) after(d time.Duration, arrive func()) {
	n.world.outside.Do(func() { time.AfterFunc(d, arrive) })
}

// send drops what a dead process still says.
func (l *life) send(to string, c cargo, arrive func()) {
	if !l.over {
		l.world.network.send(route{l.name, to}, c, arrive)
	}
}

// A queue hands what arrives to a goroutine of the process that has made it.
type queue chan func()

func (l *life) newQueue(ctx context.Context) queue {
	q := make(queue, maxQueued)
	l.world.tasks.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case take := <-q:
				if !l.over {
					take()
				}
			}
		}
	})
	return q
}

func (q queue) put(take func()) {
	select {
	case q <- take:
	default:
	}
}

// Join implements cluster.Network, with the real transport.
func (l *life) Join(cfg mesh.ActorsConfig) (cluster.Peers, error) {
	system := cfg.System.Proto()
	system.ProcessRegistry.Address = l.name
	ctx, leave := context.WithCancel(context.Background())
	l.peers = &peers{life: l, Transport: mesh.NewTransport(system, cfg.Codec, cfg.Log), lookup: cfg.Lookup, inbound: l.newQueue(ctx), leave: leave}
	system.ProcessRegistry.RegisterAddressResolver(func(*actor.PID) (actor.Process, bool) { return l.peers, true })
	l.world.tasks.Go(func() {
		for sleep.For(ctx, mesh.PulseInterval) {
			l.peers.Tick(time.Now())
		}
	})
	return l.peers, nil
}

// peers is a cluster.Peers, and the actor.Process behind all other nodes' addresses.
type peers struct {
	*mesh.Transport
	life    *life
	lookup  protocluster.IdentityLookup
	inbound queue
	leave   context.CancelFunc
}

func (p *peers) Get(identity, kind string) *actor.PID {
	return p.lookup.Get(protocluster.NewClusterIdentity(identity, kind))
}

func (p *peers) Leave() { p.leave() }

func (p *peers) SendUserMessage(to *actor.PID, msg any) {
	p.life.send(to.Address, envelopes, func() {
		for _, n := range p.life.world.nodes {
			if l := n.life; n.name == to.Address && l != nil && l.peers != nil {
				l.peers.inbound.put(func() { l.system.Send(kit.PID{Address: to.Address, ID: to.Id}, msg) })
			}
		}
	})
}

func (*peers) SendSystemMessage(*actor.PID, any) {}
func (*peers) Stop(*actor.PID)                   {}
