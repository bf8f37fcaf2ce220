package mesh

import (
	"bytes"
	"testing"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/geminga-mq/geminga/actors/kit"
)

// FuzzEnvelope gives a transport any bytes for a stamp, a label and a message.
// An actor gets at most one thing of them, and what it gets can cross again.
func FuzzEnvelope(f *testing.F) {
	a, b := newEnd(f, "a:1"), newEnd(f, "b:1")
	for _, send := range []func(to *actor.PID){
		a.watch,
		func(to *actor.PID) { a.pulse(to.Address) },
		func(to *actor.PID) {
			a.system.Root.RequestWithCustomSender(to, note{Text: "a", Count: new(1), Reply: a.named(), Route: []hop{{b.named()}}, Via: &hop{}}, a.pid)
		},
	} {
		clear(a.links)
		send(a.pidOf(b))
		f.Add(a.out.take()[0].(*wrapperspb.BytesValue).Value)
	}
	f.Add([]byte("short"))
	f.Fuzz(func(t *testing.T, data []byte) {
		clear(b.links)
		b.receive(data)
		b.out.take()
		got := b.actor.take()
		require.LessOrEqual(t, len(got), 1)
		for _, envelope := range got {
			if msg, ok := actor.UnwrapEnvelopeMessage(envelope).(note); ok {
				var buf bytes.Buffer
				require.NoError(t, b.codec.encode(&buf, msg))
				again, err := b.codec.decode(kindOf(msg), buf.Bytes(), func(pid kit.PID) kit.PID { return pid })
				require.NoError(t, err)
				require.Equal(t, msg, again)
			}
		}
	})
}
