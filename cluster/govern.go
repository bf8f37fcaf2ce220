package cluster

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/sleep"
	"github.com/geminga-mq/geminga/persistence"
)

const (
	// lagTime is how far behind a keeper may be and still count as keeping up.
	lagTime = 2 * time.Second
	// An idle owner that hears no majority writes this often, to find out
	// whether it still is the owner.
	probeInterval = 2 * time.Second
	trimInterval  = 2 * time.Second
	leadInterval  = 10 * time.Second
	// handoverTime lets connections hear of the last topics that have stopped.
	handoverTime = time.Second
	maxLeadWait  = time.Second
)

type sample struct {
	sequence uint64
	at       time.Time
}

// govern is an owner's round. It runs between frames.
func (k *keeper) govern(ctx context.Context, c *census) {
	t, mark, now := k.tenure, k.replica.Mark(), time.Now()
	if c.furthest(k.bundle.Number) > mark.Sequence || c.me().removed() {
		k.log.Warn("bundle lost: its clients are closed", "cause", persistence.ErrOvertaken)
		k.abdicate()
		return
	}
	sleep.Wake(k.frames)
	if t.ending != nil {
		k.finish(ctx)
		return
	}
	if now.Sub(t.samples[1].at) > lagTime {
		t.samples = [2]sample{t.samples[1], {mark.Sequence, now}}
	}
	r := review{census: c, mark: mark, replicas: k.member.cfg.Replicas, logBytes: t.upkeep.logBytes(), recent: t.samples[0].sequence}
	if !c.quorate() {
		if now.Sub(t.wrote) > probeInterval && k.write(ctx, persistence.Record{}) {
			t.wrote = time.Now()
		}
		return
	}
	t.heir = r.chooseHeir(t.heir)
	r.heir = t.heir
	if t.ending = r.ending(); t.ending != nil {
		k.leaves(c, now)
		t.endBy = now.Add(maxVacate)
		k.finish(ctx)
	} else if keepers := r.keepers(); keepers != nil && c.settled {
		if k.write(ctx, persistence.Record{Keepers: keepers}) {
			if len(keepers) > len(mark.Keepers) {
				k.log.Debug("keeper listed", "node", c.node(keepers[len(keepers)-1].Node).Name)
			}
			k.share()
			k.member.announce()
		}
	} else {
		k.keepUp(ctx, r)
	}
}

// chooseHeir keeps a wish that can still come true. A node that is to give its
// bundles up chooses for itself.
func (r review) chooseHeir(wish string) string {
	if r.node(wish).eligible() {
		return wish
	}
	if me := r.me(); me.Leaving || me.state == catalog.Draining {
		for _, n := range successors(r.census, r.mark) {
			if k, _ := r.mark.Keeper(n.ID); r.sound(k) {
				return n.ID
			}
		}
	}
	return ""
}

// ending returns the record that is to end the tenure, if the time has come.
func (r review) ending() *persistence.Record {
	if heir, _ := r.mark.Keeper(r.heir); r.sound(heir) {
		return &persistence.Record{Heir: r.heir}
	}
	children := r.view.Children(r.mark.Bundle)
	unlogged := slices.ContainsFunc(children, func(child names.Bundle) bool {
		_, logged := r.view.Log(child)
		return !logged
	})
	if len(children) > 0 && !unlogged && !joining(r.mark) {
		return &persistence.Record{Seal: children}
	}
	return nil
}

// finish lets the bundle's actors confirm what they have taken, and then writes
// the tenure's last record.
func (k *keeper) finish(ctx context.Context) {
	t := k.tenure
	k.handover.Store(&handover{k.member.census().node(t.ending.Heir).URLs, time.Now().Add(handoverTime)})
	// The catalog's askers try again by themselves.
	if k.bundle != catalog.Bundle && !t.vacant.Load() && time.Now().Before(t.endBy) {
		k.member.cfg.System.Send(t.actor.PID(), vacate{})
		return
	}
	t.end()
	k.log.Debug("bundle vacated")
	if k.write(ctx, *t.ending) {
		k.log.Debug("tenure ended")
	}
	k.abdicate()
}

// upkeep is an owner's care of its stream, most of it off the keeper's goroutine.
type upkeep struct {
	busy   atomic.Bool
	latest atomic.Pointer[inspection]

	written uint64 // the bytes of the tenure's frames
	floor   uint64 // as of the last trim that began
	trimmed time.Time
	led     time.Time
}

type inspection struct {
	persistence.LogState
	written uint64
	done    bool // the state is from after the trim
}

func (u *upkeep) logBytes() uint64 {
	if i := u.latest.Load(); i != nil {
		return i.Bytes + u.written - i.written
	}
	return u.written
}

func (k *keeper) keepUp(ctx context.Context, r review) {
	u, now := &k.tenure.upkeep, time.Now()
	last := u.latest.Load()
	// A leader on this node saves every frame a hop. Idle bundles do without, and
	// so does a log with a replica down, where a change that fails costs an election.
	if last != nil && last.Leader != r.self && slices.Contains(last.Current, r.self) && len(last.Current) == last.Replicas &&
		now.Sub(u.led) > leadInterval && u.written > last.written && !r.me().Leaving {
		u.led = now
		k.lead(ctx)
	}
	floor := r.trimFloor()
	if idle := last != nil && last.done && floor == u.floor && last.written == u.written; idle || now.Sub(u.trimmed) < trimInterval || u.busy.Swap(true) {
		return
	}
	u.floor, u.trimmed = floor, now
	written := u.written
	k.member.tasks.Go(func() {
		defer u.busy.Store(false)
		state, err := k.chain.Trim(ctx, floor)
		if err != nil {
			k.log.Debug("log not trimmed", "cause", err)
			return
		}
		u.latest.Store(&inspection{LogState: state, written: written, done: state.First >= floor})
	})
}

// lead waits for the change of leader, during which a record could be lost and
// would have to time out.
func (k *keeper) lead(ctx context.Context) {
	nats, name := k.member.nats, k.chain.Name()
	if nats.Leads(name) || k.chain.Lead(ctx, k.member.id) != nil {
		return
	}
	for deadline := time.Now().Add(maxLeadWait); !nats.Leads(name) && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
}
