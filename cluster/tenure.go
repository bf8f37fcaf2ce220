package cluster

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/balancer"
	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/sleep"
	"github.com/geminga-mq/geminga/persistence"
)

// A tenure is one epoch of this node's owning a bundle, and the persistence.Log
// of that bundle's actors. When it ends they stop, and their frames are never
// answered: the next owner finds out from the log what became of them.
type tenure struct {
	began  time.Time
	alive  context.Context
	end    context.CancelFunc
	actor  *kit.Child
	vacant atomic.Bool // the actor has stopped by itself
	load   atomic.Pointer[balancer.Load]

	mu     sync.Mutex
	queue  []queued // at most a frame for each life of the bundle's actor
	frames chan<- struct{}

	// The keeper alone uses the rest.
	heir string
	wish move // the last that was asked for
	// ending is the record to write once the actors have stopped.
	ending  *persistence.Record
	endBy   time.Time
	wrote   time.Time
	samples [2]sample
	upkeep  upkeep
}

type queued struct {
	frame persistence.Frame
	done  func(error)
}

// Append implements persistence.Log.
func (t *tenure) Append(frame persistence.Frame, done func(error)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.queue = append(t.queue, queued{frame, done})
	sleep.Wake(t.frames)
}

func (t *tenure) next() (queued, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.queue) == 0 {
		return queued{}, false
	}
	first := t.queue[0]
	if t.queue = slices.Delete(t.queue, 0, 1); len(t.queue) > 0 {
		sleep.Wake(t.frames)
	}
	return first, true
}

// begin follows a claim.
func (k *keeper) begin() {
	m, now := k.member, time.Now()
	t := &tenure{began: now, wrote: now, frames: k.frames}
	t.alive, t.end = context.WithCancel(context.Background())
	gone := func() {
		t.vacant.Store(true)
		sleep.Wake(k.poke)
	}
	spec := bundleSpec(bundleConfig{
		id: k.bundle, store: m.cfg.Store, log: gated{t, &m.gate}, catalog: m.catalog, newTopic: m.cfg.NewTopic,
		report: func(load balancer.Load) { t.load.Store(&load) },
	}, gone)
	if k.bundle == catalog.Bundle {
		spec = kit.Spec{Kind: "catalog", Name: "catalog", Gone: gone, New: func() kit.Actor { return m.catalog.NewActor(t) }}
		spec.Up = func(kit.PID) { m.announce() }
		m.tasks.Go(func() { m.steward(t.alive) })
	}
	build := spec.New
	spec.New = func() kit.Actor { return &mortal{Actor: build(), alive: t.alive} }
	t.actor, k.tenure = m.cfg.System.Spawn(spec), t
	k.share()
	m.announce()
}

func (k *keeper) abdicate() {
	if k.tenure != nil {
		k.tenure.end()
		k.tenure = nil
		k.share()
		k.member.announce()
	}
}

func (k *keeper) commit(ctx context.Context) {
	t := k.tenure
	if t == nil || t.upkeep.logBytes() >= maxLogBytes {
		return // govern tries again.
	}
	if q, ok := t.next(); ok && k.write(ctx, persistence.Record{Frame: q.frame}) {
		t.wrote = time.Now()
		t.upkeep.written += uint64(len(q.frame))
		q.done(nil)
	}
}

// A mortal is an actor that stops when its tenure ends.
type mortal struct {
	kit.Actor
	alive   context.Context
	release func() bool
}

func (a *mortal) Start(h *kit.Host) {
	a.release = context.AfterFunc(a.alive, func() { h.Post(h.Stop) })
	a.Actor.Start(h)
}

func (a *mortal) Stop() {
	if a.release != nil {
		a.release()
	}
	a.Actor.Stop()
}
