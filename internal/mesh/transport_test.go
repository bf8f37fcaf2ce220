package mesh

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/geminga-mq/geminga/actors/kit"
)

// A recorder is a process that keeps what it is sent.
type recorder struct{ got []any }

func (r *recorder) SendUserMessage(_ *actor.PID, msg any)   { r.got = append(r.got, msg) }
func (r *recorder) SendSystemMessage(_ *actor.PID, msg any) { r.got = append(r.got, msg) }
func (r *recorder) Stop(*actor.PID)                         {}

func (r *recorder) take() (got []any) {
	got, r.got = r.got, nil
	return got
}

// An end is a transport with one actor, whose envelopes the test carries.
type end struct {
	*Transport
	pid        *actor.PID
	actor, out recorder
}

func newEnd(t testing.TB, address string) *end {
	log := slog.New(slog.DiscardHandler)
	system, e := kit.NewSystem(log), &end{}
	t.Cleanup(system.Close)
	registry := system.Proto().ProcessRegistry
	registry.Address = address
	registry.RegisterAddressResolver(func(pid *actor.PID) (actor.Process, bool) { return &e.out, !strings.Contains(pid.Address, lifeMark) })
	e.Transport = NewTransport(system.Proto(), NewCodec(note{}), log)
	e.pid, _ = registry.Add(&e.actor, "actor")
	return e
}

func (e *end) named() kit.PID { return kit.PID{Address: e.pid.Address, ID: e.pid.Id} }

func (e *end) pidOf(other *end) *actor.PID {
	pid := e.Reach(other.named())
	return actor.NewPID(pid.Address, pid.ID)
}

func (e *end) carryTo(other *end) {
	for _, envelope := range e.out.take() {
		other.receive(envelope.(*wrapperspb.BytesValue).Value)
	}
}

func (e *end) watch(pid *actor.PID) {
	outbox{e.Transport}.SendSystemMessage(pid, &actor.Watch{Watcher: e.pid})
}

func (e *end) requireTerminated(t *testing.T, who *actor.PID) {
	got := e.actor.take()
	require.Len(t, got, 1)
	require.IsType(t, &actor.Terminated{}, got[0])
	require.True(t, who.Equal(got[0].(*actor.Terminated).Who))
}

// watching returns two ends, the first of whose actors watches the other's.
func watching(t *testing.T) (a, b *end, watched *actor.PID) {
	a, b = newEnd(t, "a:1"), newEnd(t, "b:1")
	watched = a.pidOf(b)
	a.watch(watched)
	a.carryTo(b)
	require.Equal(t, []any{&actor.Watch{Watcher: b.pidOf(a)}}, b.actor.take())
	return a, b, watched
}

func TestAMessageArrivesWithPIDsThatItsReceiverCanUse(t *testing.T) {
	a, b := newEnd(t, "a:1"), newEnd(t, "b:1")
	a.system.Root.RequestWithCustomSender(a.pidOf(b), note{Reply: a.named(), Via: &hop{a.Reach(b.named())}}, a.pid)
	a.carryTo(b)
	got := b.actor.take()
	require.Len(t, got, 1)
	_, msg, sender := actor.UnwrapEnvelope(got[0])
	require.Equal(t, note{Reply: b.Reach(a.named()), Via: &hop{b.named()}}, msg)

	b.system.Root.Send(sender, note{Text: "answer"})
	b.carryTo(a)
	require.Equal(t, []any{note{Text: "answer"}}, a.actor.take())
}

func TestALostEnvelopeEndsEveryPIDOfItsLife(t *testing.T) {
	a, b, old := watching(t)
	a.system.Root.Send(old, note{Text: "lost"})
	a.out.take()
	a.system.Root.Send(old, note{Text: "after the loss"})
	a.carryTo(b)
	got := b.actor.take()
	require.Len(t, got, 1)
	require.IsType(t, &actor.Unwatch{}, got[0])
	b.carryTo(a)
	a.requireTerminated(t, old)

	a.watch(old)
	a.requireTerminated(t, old)
	a.system.Root.Send(old, note{Text: "to a dead PID"})
	a.system.Root.Send(a.pidOf(b), note{Text: "new"})
	a.carryTo(b)
	require.Equal(t, []any{note{Text: "new"}}, b.actor.take())
}

func TestAWatcherHearsOfAnActorThatIsOutOfReach(t *testing.T) {
	for name, cause := range map[string]func(t *testing.T, a, b *end){
		"it stops": func(_ *testing.T, a, b *end) {
			outbox{b.Transport}.SendSystemMessage(b.pidOf(a), &actor.Terminated{Who: b.pid})
			b.carryTo(a)
		},
		"its node is silent": func(_ *testing.T, a, _ *end) {
			a.Tick(time.Unix(1, 0))
			a.Tick(time.Unix(2, 0).Add(maxSilence))
		},
		"the connection breaks": func(_ *testing.T, a, _ *end) { a.sever("b:1") },
		"its node restarts": func(t *testing.T, a, _ *end) {
			again := newEnd(t, "b:1")
			a.Tick(time.Unix(1, 0))
			a.carryTo(again)
			again.carryTo(a)
		},
		"it sends what cannot be read": func(_ *testing.T, a, b *end) {
			b.codec = NewCodec(hop{})
			b.system.Root.Send(b.pidOf(a), hop{})
			b.carryTo(a)
		},
	} {
		t.Run(name, func(t *testing.T) {
			a, b, watched := watching(t)
			cause(t, a, b)
			a.requireTerminated(t, watched)
		})
	}
}
