package simulation

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/sleep"
	"github.com/geminga-mq/geminga/test/simulation/lockstep"
)

const (
	maxNodes = 5
	// longOutage outlasts an owner's wait before it replaces a keeper.
	longOutage = 36 * time.Second
)

// A storm is the time of faults.
type storm struct {
	raging, stalling bool
	// wiped is set once a disk is. The cluster does not promise to survive two at once.
	wiped bool
	// traps are sprung by the next event of their kind.
	traps map[event][]func()
}

// rage returns once the last fault is over. Each seed has only some kinds, so that
// those come thick, and others do not drown them.
func (w *world) rage() {
	faults := slices.DeleteFunc([]func(){
		w.cutPower, w.cutPower, w.restart, w.pause, w.crashActor, w.partition, w.partition, w.badWeather, w.badWeather,
		w.move, w.move, w.split, w.split, w.grow, pick(w.blackOut, w.wipe),
	}, func(func()) bool { return oneIn(2) })
	faults = append(faults, pick(w.cutPower, w.partition))
	w.storm = storm{raging: true, stalling: oneIn(2), traps: map[event][]func(){}}
	var under sync.WaitGroup
	gap := pick(1500*time.Millisecond, 3*time.Second)
	for end := time.Now().Add(stormTime); time.Now().Before(end) && w.wait(upTo(gap)); {
		under.Go(pick(faults...))
		if oneIn(4) {
			w.audit()
		}
	}
	under.Wait()
	w.storm = storm{}
	w.tell("the storm is over")
}

func (w *world) wait(d time.Duration) bool { return sleep.For(w.alive, d) }

// outage draws how long a fault lasts: less than it takes to notice, or more.
func outage() time.Duration {
	if oneIn(40) {
		return longOutage
	}
	return upTo(pick(time.Second, 8*time.Second))
}

// strike calls hit, which must not wait, at a telling moment or else at any.
func (w *world) strike(hit func()) {
	struck, sprung := make(chan struct{}), false
	spring := func() {
		if !sprung {
			sprung = true
			lockstep.Alone(hit)
			close(struck)
		}
	}
	limit := upTo(time.Second)
	if oneIn(2) {
		e := pick(claimed, vacated, handedOver, sealed, keeperAdded, copyBegun, copyAdopted, logTrimmed, sendConfirmed, ackConfirmed)
		w.storm.traps[e], limit = append(w.storm.traps[e], spring), 3*time.Second
	}
	select {
	case <-struck:
	case <-time.After(limit):
		spring()
	}
}

// take has a fault run on a process, and starts the node again if that has ended it.
func (w *world) take(l *life, fault func(*life)) {
	if l.taken || l.over {
		return
	}
	l.taken = true
	if fault(l); l.over && w.wait(outage()) {
		l.boot()
	}
	l.taken = false
}

func (w *world) takeAny(fault func(*life)) {
	if lives := w.running(); len(lives) > 0 {
		w.take(pick(lives...), fault)
	}
}

func (w *world) cutPower() {
	w.takeAny(func(l *life) {
		cut := l.doom()
		if writes := rand.IntN(12); oneIn(3) {
			l.process.Writing = func() {
				if writes--; writes < 0 {
					cut()
				}
			}
			sleep.For(l.alive, 2*time.Second)
		}
		w.strike(cut)
	})
}

func (w *world) blackOut() {
	var (
		all  sync.WaitGroup
		cuts []func()
	)
	dark := make(chan struct{})
	for _, l := range w.running() {
		all.Go(func() {
			w.take(l, func(l *life) {
				cuts = append(cuts, l.doom())
				<-dark
			})
		})
	}
	w.wait(time.Millisecond)
	w.strike(func() {
		for _, cut := range cuts {
			cut()
		}
		if len(w.running()) == 0 {
			w.happened(blackout)
		}
	})
	close(dark)
	all.Wait()
}

func (w *world) wipe() {
	w.takeAny(func(l *life) {
		if !w.storm.wiped && w.spare(l) {
			w.storm.wiped = true
			l.die(vfs.NewCrashableMem())
			w.happened(diskWiped)
		}
	})
}

func (w *world) restart() {
	w.takeAny(func(l *life) {
		l.use(func(context.Context) {
			l.member.HandOver()
			l.die(l.flushed())
			w.happened(cleanRestart)
		})
	})
}

func (w *world) pause() {
	w.takeAny(func(l *life) {
		w.strike(func() { l.process.Paused = true })
		w.tell("%s is paused", l.name)
		w.happened(pause)
		w.wait(outage())
		w.tell("%s goes on", l.name)
		l.process.Paused = false
	})
}

// stall is a lockstep.Process's. It stands for a slow disk, or a busy machine.
func (w *world) stall() time.Duration {
	if !w.storm.stalling || !oneIn(16) {
		return 0
	}
	w.happened(stall)
	return upTo(pick(time.Millisecond, 10*time.Millisecond, 50*time.Millisecond, 700*time.Millisecond))
}

func (w *world) crashActor() {
	w.useAny(func(_ context.Context, l *life) {
		if actors := l.system.Actors(""); len(actors) > 0 {
			if victim := pick(actors...); victim.Kind != connectionKind && l.system.Restart(victim.ID) {
				w.happened(actorCrash)
			}
		}
	})
}

// partition cuts some hosts off from some others. A node that keeps the logs and
// loses its peers has rivals that can all write.
func (w *world) partition() {
	hosts := []string{logHost}
	for _, n := range w.nodes {
		hosts = append(hosts, n.name)
	}
	rand.Shuffle(len(hosts), func(i, j int) { hosts[i], hosts[j] = hosts[j], hosts[i] })
	few, kind := pick(1, 1, 2), pick(partition, partition, oneWay)
	these, those := hosts[:few], hosts[few+pick(0, 0, 1):]
	if oneIn(2) {
		these, those = those, these
	}
	cut := func(by int) {
		for _, a := range these {
			for _, b := range those {
				if w.network.cuts[route{a, b}] += by; kind == partition {
					w.network.cuts[route{b, a}] += by
				}
			}
		}
	}
	w.strike(func() { cut(1) })
	w.tell("%s from %v to %v", kind, these, those)
	w.happened(kind)
	w.wait(outage())
	w.tell("healed from %v to %v", these, those)
	cut(-1)
}

func (w *world) badWeather() {
	w.network.trouble = pick(3, 10, 40)
	w.tell("one packet in %d has a mishap", w.network.trouble)
	w.wait(upTo(8 * time.Second))
	w.network.trouble = 0
}

// operate has a node act on the bundle of a topic, as an operator would. That may fail.
func (w *world) operate(act func(context.Context, *life, names.Bundle) error) {
	w.useAny(func(ctx context.Context, l *life) {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		if b, err := l.member.Catalog().View().BundleOf(pick(w.topics...).name); err == nil {
			err = act(ctx, l, b)
			w.tell("%s has operated on bundle %d: %v", l.name, b.Number, err)
		}
	})
}

func (w *world) move() {
	w.operate(func(ctx context.Context, l *life, b names.Bundle) error {
		return l.member.Move(ctx, b, pick(w.nodes...).name)
	})
}

func (w *world) split() {
	w.operate(func(ctx context.Context, l *life, b names.Bundle) error {
		return l.member.Split(ctx, b, b.Range.Middle())
	})
}

func (w *world) grow() {
	if len(w.nodes) < maxNodes {
		w.addNode()
		w.happened(nodeJoined)
	}
}
