package kit

import (
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/eventstream"
)

// A PID is a Proto.Actor PID as a plain, comparable value. The zero PID is no
// one: messages to it are dropped.
type PID struct{ Address, ID string }

func pidOf(p *actor.PID) PID {
	if p == nil {
		return PID{}
	}
	return PID{Address: p.Address, ID: p.Id}
}

func (p PID) proto() *actor.PID { return actor.NewPID(p.Address, p.ID) }

// IsZero reports whether p is no one.
func (p PID) IsZero() bool { return p == PID{} }

// A Letter is a message and its addressee: how a pure core asks for a send.
type Letter struct {
	To      PID
	Message any
}

// A System is one node's tree of actors.
type System struct {
	actors   *actor.ActorSystem
	log      *slog.Logger
	root     *Host
	registry registry
	crew     crew
	timed    atomic.Bool
	onStop   atomic.Pointer[func(Actor)]
	// tasks counts the goroutines of Go and the root actor itself.
	tasks sync.WaitGroup
}

// NewSystem starts an empty tree.
func NewSystem(log *slog.Logger) *System {
	s := &System{log: log, registry: registry{children: map[string]*Child{}, receiveTimes: newReceiveTimes()}}
	s.actors = actor.NewActorSystem(
		// Proto.Actor would log dead letters whole, payloads included. Crashes
		// are logged here, with their stacks.
		actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return slog.New(slog.DiscardHandler) }),
	)
	shrink(s.actors.ProcessRegistry)
	// Its own handling of dead letters starts a goroutine, to throttle that
	// log, which would outlive Close.
	s.actors.EventStream = eventstream.NewEventStream()
	s.actors.EventStream.Subscribe(s.deadLetter)
	// A PID that another node has kept must not name an actor of a later start.
	s.actors.ProcessRegistry.SequenceID = uint64(time.Now().UnixNano())
	s.tasks.Add(1)
	s.root = newHost(s, &Child{id: "node", spec: Spec{Kind: "node"}}, root{stopped: s.tasks.Done})
	s.actors.Root.Spawn(s.root.props())
	return s
}

// deadLetter counts a message that came too late, and tells whoever watches an
// actor too late that it is gone.
func (s *System) deadLetter(event any) {
	letter, ok := event.(*actor.DeadLetterEvent)
	if !ok {
		return
	}
	switch msg := letter.Message.(type) {
	case *actor.Watch:
		watcher, _ := s.actors.ProcessRegistry.Get(msg.Watcher)
		watcher.SendSystemMessage(msg.Watcher, &actor.Terminated{Who: letter.PID})
	case actor.SystemMessage, probe:
	default:
		s.registry.countDeadLetter(letter.PID.GetId())
	}
}

// Spawn starts a supervised actor at the top of the tree. A panic in one of
// spec's functions ends the process, since nothing is left to supervise it.
func (s *System) Spawn(spec Spec) *Child {
	spawned := make(chan *Child)
	s.root.Post(func() { spawned <- s.root.Spawn(spec) })
	return <-spawned
}

// Proto returns the Proto.Actor system underneath, for whoever connects it to others.
func (s *System) Proto() *actor.ActorSystem { return s.actors }

// Send sends msg from outside any actor.
func (s *System) Send(to PID, msg any) {
	if !to.IsZero() {
		s.actors.Root.Send(to.proto(), msg)
	}
}

// Close stops every actor, and waits for them and their goroutines.
func (s *System) Close() {
	s.root.Post(s.root.Stop)
	s.tasks.Wait()
	s.actors.Shutdown()
	s.crew.dismiss()
}

type root struct{ stopped func() }

func (root) Start(*Host) {}
func (root) Receive(any) {}
func (r root) Stop()     { r.stopped() }
