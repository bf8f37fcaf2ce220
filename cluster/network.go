package cluster

import (
	"context"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/mesh"
	"github.com/geminga-mq/geminga/persistence"
)

// A Network is all that a Member has of other nodes.
type Network interface {
	Connect(mesh.NATSConfig) (Bus, error)
	Join(mesh.ActorsConfig) (Peers, error)
}

// A Bus carries heartbeats, and holds the logs. See mesh.NATS.
type Bus interface {
	Publish(subject string, data []byte) error
	// Listen calls hear, on a goroutine of its own, until the bus is closed.
	Listen(subject string, hear func(data []byte)) error
	// Ask returns the first reply of those that Answer, whose nil is no reply.
	Ask(ctx context.Context, subject string, question []byte) ([]byte, error)
	Answer(subject string, reply func(question []byte) []byte) error
	MaxPayload() int64

	// Log returns the log of the given name, which need not exist.
	Log(name string) Log
	LogNames(context.Context) ([]string, error)
	LogStates(context.Context) ([]persistence.LogState, error)
	// Streams is for those that are no logs.
	Streams() jetstream.JetStream

	Embedded() bool
	Fault() error
	Ailments() []mesh.Ailment
	Rebuild([]mesh.Ailment) error
	ForgetFavourites()
	Leads(log string) bool
	StepDown(logs []string)
	RemoveServer(ctx context.Context, name string) error
	Measure(prometheus.Registerer)
	Close()
}

// A Log is a bundle's replicated log. See persistence.JetStreamLog.
type Log interface {
	persistence.Chain
	Name() string
	Create(context.Context, persistence.LogSpec) error
	Delete(context.Context) error
	Follow(offer func(sequence uint64, data []byte)) (stop func(), err error)
	Trim(ctx context.Context, before uint64) (persistence.LogState, error)
	Resize(ctx context.Context, replicas int) error
	Lead(ctx context.Context, server string) error
}

// Peers are the actor systems of the other nodes. See mesh.Actors.
type Peers interface {
	Reach(kit.PID) kit.PID
	Get(identity, kind string) *actor.PID
	Leave()
}

// meshNetwork is NATS, and Proto.Actor's remoting.
type meshNetwork struct{}

func (meshNetwork) Connect(cfg mesh.NATSConfig) (Bus, error) {
	conn, err := mesh.Connect(cfg)
	if err != nil {
		return nil, err
	}
	return natsBus{conn}, nil
}

func (meshNetwork) Join(cfg mesh.ActorsConfig) (Peers, error) {
	actors, err := mesh.Join(cfg)
	if err != nil {
		return nil, err
	}
	return actors, nil
}

type natsBus struct{ *mesh.NATS }

func (b natsBus) Listen(subject string, hear func([]byte)) error {
	_, err := b.Subscribe(subject, func(msg *nats.Msg) { hear(msg.Data) })
	return err
}

func (b natsBus) Ask(ctx context.Context, subject string, question []byte) ([]byte, error) {
	reply, err := b.RequestWithContext(ctx, subject, question)
	if err != nil {
		return nil, err
	}
	return reply.Data, nil
}

func (b natsBus) Answer(subject string, reply func([]byte) []byte) error {
	_, err := b.Subscribe(subject, func(msg *nats.Msg) {
		if answer := reply(msg.Data); answer != nil {
			_ = msg.Respond(answer) // The asker tries again.
		}
	})
	return err
}

func (b natsBus) Log(name string) Log { return persistence.NewJetStreamLog(b.JetStream, name) }

func (b natsBus) LogNames(ctx context.Context) ([]string, error) {
	return persistence.LogNames(ctx, b.JetStream)
}

func (b natsBus) LogStates(ctx context.Context) ([]persistence.LogState, error) {
	return persistence.LogStates(ctx, b.JetStream)
}

func (b natsBus) Streams() jetstream.JetStream { return b.JetStream }
