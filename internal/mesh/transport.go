package mesh

import (
	"bytes"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/geminga-mq/geminga/actors/kit"
)

const (
	// inboxID names the process on each node that takes envelopes.
	inboxID = "mesh"
	// lifeMark parts a node's address from the number of a link's life.
	lifeMark = "#"
	// anyLocal is an address that Proto.Actor takes for its own, whatever that is.
	anyLocal = "nonhost"
)

// The kinds of envelope that hold no message.
const (
	kindPulse      = ""
	kindWatch      = "watch"
	kindUnwatch    = "unwatch"
	kindTerminated = "terminated"
)

// An envelope is a stamp, a label and perhaps a message. To Proto.Actor it is
// plain bytes, a type that every release knows.
type label struct {
	_                    struct{} `cbor:",toarray"`
	Node, Kind, To, From string
}

// A Transport carries messages between kit actors on different nodes.
type Transport struct {
	system *actor.ActorSystem
	codec  *Codec
	log    *slog.Logger
	self   uint64

	// receiving keeps deliveries in order while a new stream replaces an old one.
	receiving sync.Mutex
	mu        sync.Mutex
	links     map[string]*link
}

// NewTransport sends its envelopes to whatever the system resolves other nodes'
// addresses to.
func NewTransport(system *actor.ActorSystem, codec *Codec, log *slog.Logger) *Transport {
	t := &Transport{system: system, codec: codec, log: log, self: uint64(time.Now().UnixNano()), links: map[string]*link{}}
	system.ProcessRegistry.Add(inbox{t}, inboxID)
	system.ProcessRegistry.RegisterAddressResolver(func(pid *actor.PID) (actor.Process, bool) {
		return outbox{t}, strings.Contains(pid.Address, lifeMark)
	})
	return t
}

// linkTo needs t.mu.
func (t *Transport) linkTo(address string) *link {
	address, _, _ = strings.Cut(address, lifeMark)
	if t.links[address] == nil {
		t.links[address] = newLink(t.self, address)
	}
	return t.links[address]
}

// Reach turns a PID that another node has named into one to use here.
func (t *Transport) Reach(pid kit.PID) kit.PID {
	if pid.Address, _, _ = strings.Cut(pid.Address, lifeMark); pid.IsZero() || pid.Address == t.system.Address() {
		return pid
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return kit.PID{Address: t.linkTo(pid.Address).name, ID: pid.ID}
}

// send reports whether the PID's life lasts. If so, note runs before the send.
func (t *Transport) send(to *actor.PID, kind, from string, msg any, note func(*link)) bool {
	buf := bytes.NewBuffer(make([]byte, stampSize, 256))
	err := encoding.MarshalToBuffer(label{Node: t.system.Address(), Kind: kind, To: to.Id, From: from}, buf)
	if err == nil && msg != nil {
		err = t.codec.encode(buf, msg)
	}
	if err != nil {
		panic(err) // In the sender, whose mistake it is.
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	l := t.linkTo(to.Address)
	if l.name != to.Address {
		return false
	}
	if note != nil {
		note(l)
	}
	l.stamp().put(buf.Bytes())
	t.system.Root.Send(actor.NewPID(l.address, inboxID), wrapperspb.Bytes(buf.Bytes()))
	return true
}

// pulse lets the peer notice a lost last message, and that this node lives.
func (t *Transport) pulse(life string) { t.send(actor.NewPID(life, ""), kindPulse, "", nil, nil) }

// Tick ends the links that have been silent, and keeps the others alive.
func (t *Transport) Tick(now time.Time) {
	var (
		ended []life
		inUse []string
	)
	t.mu.Lock()
	for _, l := range t.links {
		if l.silent(now) {
			ended = append(ended, l.sever())
		} else if l.inUse() {
			inUse = append(inUse, l.name)
		}
	}
	t.mu.Unlock()
	t.mourn(ended...)
	for _, life := range inUse {
		t.pulse(life)
	}
}

// sever tells the peer nothing, since that would dial a node that may be dead.
func (t *Transport) sever(address string) {
	t.mu.Lock()
	ended := t.linkTo(address).sever()
	t.mu.Unlock()
	t.mourn(ended)
}

func (t *Transport) mourn(ended ...life) {
	for _, l := range ended {
		for w := range l.watching {
			t.signal(w.local, &actor.Terminated{Who: actor.NewPID(l.name, w.remote)})
		}
		for w := range l.watched {
			t.signal(w.local, &actor.Unwatch{Watcher: actor.NewPID(l.name, w.remote)})
		}
	}
}

func (t *Transport) signal(local string, msg any) {
	process, _ := t.system.ProcessRegistry.GetLocal(local)
	process.SendSystemMessage(t.system.NewLocalPID(local), msg)
}

func (t *Transport) receive(data []byte) {
	var l label
	body, err := decoding.UnmarshalFirst(data[min(stampSize, len(data)):], &l)
	if err != nil {
		t.log.Error("an envelope from another node is unreadable", "cause", err)
		return
	}
	// An answer would come straight back here, and wait for the lock for ever.
	if from, _, _ := strings.Cut(l.Node, lifeMark); from == t.system.Address() || from == anyLocal {
		t.log.Error("another node goes by this one's address; give each its own cluster.advertise", "address", from)
		return
	}
	t.receiving.Lock()
	defer t.receiving.Unlock()
	life, v := t.admit(stampOf(data), l)
	t.mourn(v.ended...)
	if v.inform {
		t.pulse(life)
	}
	if !v.accept {
		return
	}
	switch from := actor.NewPID(life, l.From); l.Kind {
	case kindPulse:
	case kindWatch:
		t.signal(l.To, &actor.Watch{Watcher: from})
	case kindUnwatch:
		t.signal(l.To, &actor.Unwatch{Watcher: from})
	case kindTerminated:
		t.signal(l.To, &actor.Terminated{Who: from})
	default:
		t.deliver(l, life, body)
	}
}

func (t *Transport) admit(s stamp, l label) (life string, v verdict) {
	t.mu.Lock()
	defer t.mu.Unlock()
	link := t.linkTo(l.Node)
	if v = link.receive(s, time.Now()); v.accept {
		switch w := (watch{local: l.To, remote: l.From}); l.Kind {
		case kindWatch:
			link.watched[w] = struct{}{}
		case kindUnwatch:
			delete(link.watched, w)
		case kindTerminated:
			delete(link.watching, w)
		}
	}
	return link.name, v
}

func (t *Transport) deliver(l label, life string, body []byte) {
	msg, err := t.codec.decode(l.Kind, body, func(pid kit.PID) kit.PID {
		// The life may have ended since it was admitted, and must stay the sender's.
		if pid.Address == l.Node {
			return kit.PID{Address: life, ID: pid.ID}
		}
		return t.Reach(pid)
	})
	if err != nil {
		t.log.Error("a message from another node is unreadable", "from", l.Node, "cause", err)
		t.sever(l.Node)
		return
	}
	if l.From != "" {
		msg = &actor.MessageEnvelope{Message: msg, Sender: actor.NewPID(life, l.From)}
	}
	t.system.Root.Send(t.system.NewLocalPID(l.To), msg)
}

// The inbox is the Proto.Actor process that takes other nodes' envelopes.
type inbox struct{ *Transport }

func (in inbox) SendUserMessage(_ *actor.PID, msg any) {
	if envelope, ok := actor.UnwrapEnvelopeMessage(msg).(*wrapperspb.BytesValue); ok {
		in.receive(envelope.Value)
	}
}

func (inbox) SendSystemMessage(*actor.PID, any) {}
func (inbox) Stop(*actor.PID)                   {}

// The outbox is the Proto.Actor process behind every remote actor's PID.
type outbox struct{ *Transport }

func (out outbox) SendUserMessage(to *actor.PID, envelope any) {
	_, msg, sender := actor.UnwrapEnvelope(envelope)
	out.send(to, kindOf(msg), sender.GetId(), msg, nil)
}

func (out outbox) SendSystemMessage(to *actor.PID, msg any) {
	switch msg := msg.(type) {
	case *actor.Watch:
		w := watch{local: msg.Watcher.Id, remote: to.Id}
		if !out.send(to, kindWatch, w.local, nil, func(l *link) { l.watching[w] = struct{}{} }) {
			out.signal(w.local, &actor.Terminated{Who: to})
		}
	case *actor.Unwatch:
		w := watch{local: msg.Watcher.Id, remote: to.Id}
		out.send(to, kindUnwatch, w.local, nil, func(l *link) { delete(l.watching, w) })
	case *actor.Terminated:
		w := watch{local: msg.Who.Id, remote: to.Id}
		out.send(to, kindTerminated, w.local, nil, func(l *link) { delete(l.watched, w) })
	}
}

func (outbox) Stop(*actor.PID) {}
