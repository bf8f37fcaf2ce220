package kit

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/asynkron/protoactor-go/actor"
)

// An Actor is state behind a mailbox. Its methods run one at a time, and never wait.
type Actor interface {
	Start(*Host)
	Receive(msg any)
	// Stop runs last, after a crash too, once the actor's children have stopped.
	Stop()
}

// Terminated tells a watcher that an actor has stopped or crashed.
type Terminated struct{ Who PID }

// A Host is an actor's hold on the system. Only Post may be called from outside
// the actor.
type Host struct {
	system   *System
	child    *Child
	actor    Actor
	mailbox  actor.Mailbox
	ctx      actor.Context
	self     *actor.PID
	stopping bool
	crashed  bool
	children map[PID]*Child // those that have a live actor
	family   map[*Child]struct{}
	alarms   map[*Alarm]struct{} // those that are set
	alive    context.Context
	cancel   context.CancelFunc

	sender     PID // of the message being received
	recovering bool
	held       []heldMessage
}

// continuation is work that an actor has posted to itself.
type continuation func()

func newHost(s *System, c *Child, a Actor) *Host {
	h := &Host{system: s, child: c, actor: a, mailbox: actor.Unbounded()()}
	h.alive, h.cancel = context.WithCancel(context.Background())
	return h
}

func (h *Host) props() *actor.Props {
	return actor.PropsFromFunc(h.receive,
		actor.WithMailbox(func() actor.Mailbox { return h.mailbox }),
		actor.WithDispatcher(&h.system.crew),
		actor.WithSupervisor(replace{h}),
		actor.WithOnInit(func(ctx actor.Context) { h.ctx, h.self = ctx, ctx.Self() }))
}

func (h *Host) receive(ctx actor.Context) {
	switch msg := ctx.Message().(type) {
	case *actor.Stopping:
		h.stopping = true
	case *actor.Stopped:
		h.finish()
	case *actor.Terminated:
		// As a system message it has overtaken the dead actor's last words.
		h.Post(func() { h.terminated(pidOf(msg.Who)) })
	default:
		if !h.stopping {
			h.deliver(msg)
		}
	}
}

func (h *Host) deliver(msg any) {
	defer func() {
		if r := recover(); r != nil {
			h.stopping, h.crashed = true, true
			failure := crashOf(r)
			if h == h.system.root {
				failure.endProcess()
			}
			panic(failure)
		}
	}()
	if look, ok := msg.(probe); ok {
		look()
		return
	}
	if h.child.processed.Add(1)%timeEvery != 1 || h.child.kind == nil || !h.system.timed.Load() {
		h.perform(msg)
		return
	}
	began := time.Now()
	h.perform(msg)
	h.child.kind.receive.Observe(time.Since(began).Seconds())
}

func (h *Host) perform(msg any) {
	switch msg := msg.(type) {
	case *actor.Started:
		h.actor.Start(h)
	case continuation:
		msg()
	default:
		h.handOver(msg, pidOf(h.ctx.Sender()))
	}
}

func (h *Host) terminated(who PID) {
	if c, ok := h.children[who]; ok {
		delete(h.children, who)
		c.exited()
		return
	}
	h.handOver(Terminated{Who: who}, PID{})
}

func (h *Host) finish() {
	// A panic here would keep the parent from ever hearing of the stop.
	defer func() {
		if r := recover(); r != nil {
			h.Log().Error("actor failed to stop", "cause", r, "stack", string(debug.Stack()))
		}
	}()
	h.cancel()
	for a := range h.alarms {
		a.Clear()
	}
	for c := range h.family {
		c.dismiss()
	}
	h.actor.Stop()
	if last := h.system.onStop.Load(); last != nil && !h.crashed {
		(*last)(h.actor)
	}
}

// Self returns the actor's PID.
func (h *Host) Self() PID { return pidOf(h.self) }

// Sender returns who waits for the answer to the current message, if anyone.
func (h *Host) Sender() PID { return h.sender }

// System returns the tree that the actor is in.
func (h *Host) System() *System { return h.system }

// Log returns a logger that names the actor.
func (h *Host) Log() *slog.Logger { return h.child.logger(h.system.log) }

// Send sends msg, which must not be changed afterwards.
func (h *Host) Send(to PID, msg any) { h.system.Send(to, msg) }

// SendAll sends letters in order.
func (h *Host) SendAll(letters []Letter) {
	for _, l := range letters {
		h.Send(l.To, l.Message)
	}
}

// Reply answers the current message.
func (h *Host) Reply(msg any) { h.Send(h.Sender(), msg) }

// Watch asks for a Terminated when who is gone, or at once if it is already.
func (h *Host) Watch(who PID) { h.ctx.Watch(who.proto()) }

// Unwatch undoes Watch. A Terminated may already be on its way.
func (h *Host) Unwatch(who PID) { h.ctx.Unwatch(who.proto()) }

// Stop ends the actor and its children. What is left in its mailbox is dropped.
func (h *Host) Stop() {
	h.stopping = true
	h.ctx.Stop(h.self)
}

// Post runs fn in the actor, after the messages now in its mailbox, unless the
// actor has stopped by then. Any goroutine may call it.
func (h *Host) Post(fn func()) { h.system.actors.Root.Send(h.self, continuation(fn)) }

// Coalesce returns a function that posts fn unless fn is already waiting. An
// actor that only notes each message, and acts in fn, works in batches under
// load and at once when idle.
func (h *Host) Coalesce(fn func()) func() {
	posted := false
	run := func() {
		posted = false
		fn()
	}
	return func() {
		if !posted {
			posted = true
			h.Post(run)
		}
	}
}

// Go runs work, which may block, on a goroutine of its own, and then runs its
// result in the actor. The context ends when the actor does. A panic in work
// crashes the actor.
func Go[T any](h *Host, work func(context.Context) (T, error), then func(T, error)) {
	h.system.tasks.Go(func() {
		defer func() {
			if r := recover(); r != nil {
				failure := crashOf(r)
				h.Post(func() { panic(failure) })
			}
		}()
		result, err := work(h.alive)
		h.Post(func() { then(result, err) })
	})
}

// A crash is why an actor failed.
type crash struct {
	cause   string
	stack   []byte
	ordered bool // by an operator, so no sign of ill health
}

// crashOf must be called while the panic's stack is still there.
func crashOf(recovered any) *crash {
	if c, ok := recovered.(*crash); ok {
		return c
	}
	return &crash{cause: fmt.Sprint(recovered), stack: debug.Stack()}
}

// endProcess panics on a goroutine of its own, where Proto.Actor cannot recover
// it and leave a node that is up and has no actors.
func (c *crash) endProcess() {
	go panic("the root of the actor tree crashed: " + c.cause + "\n" + string(c.stack))
}
