package simulation

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/cluster"
	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/mesh"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/session"
	"github.com/geminga-mq/geminga/persistence"
	"github.com/geminga-mq/geminga/test/simulation/lockstep"
	"github.com/geminga-mq/geminga/topics"
)

const (
	clusterName    = "simulated"
	foundedAlready = "NATS already holds the logs of a cluster"
	restartPause   = 2 * time.Second
)

// messages are those that the clients' connections exchange with other nodes.
var messages = []any{
	kit.Done{}, &fault.Error{}, session.Refused{}, session.Ended{},
	topics.Attach{}, topics.Attached{}, topics.Publish{}, topics.Receipts{}, topics.Subscribe{}, topics.CreateSubscription{},
	dispatchers.Joined{}, dispatchers.Deliver{}, dispatchers.Drained{}, dispatchers.Feedback{}, dispatchers.Acked{}, dispatchers.ActiveChanged{},
}

// A node is a machine.
type node struct {
	world *world
	name  string
	disk  *vfs.MemFS
	life  *life // nil while it is down
	// taken is set while a fault has it, which is to stop it and start it again.
	taken bool
	// applied is how far its copies had got when it last went down, by bundle.
	applied map[uint32]uint64
}

// A life is one process on a node.
type life struct {
	*node
	process lockstep.Process
	// over is set the moment that it dies. What is left of it then winds down, unheard.
	over  bool
	alive context.Context
	end   context.CancelFunc
	users sync.WaitGroup

	store     *persistence.Store
	system    *kit.System
	member    *cluster.Member // nil until it has joined
	peers     *peers
	listeners []listener
}

func (w *world) addNode() {
	n := &node{world: w, name: fmt.Sprintf("n%d", len(w.nodes)), disk: vfs.NewCrashableMem()}
	w.nodes = append(w.nodes, n)
	n.boot()
}

func (n *node) boot() {
	l, w := &life{node: n}, n.world
	l.alive, l.end = context.WithCancel(w.alive)
	var err error
	l.store, err = persistence.Open(persistence.Options{
		FS: unpaved{n.disk}, Dir: "data", Node: n.name, EngineMemory: 4 << 20, CacheMemory: pick[int64](4<<10, 1<<20), Log: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		w.fail("node %s does not start: %v", n.name, err)
		return
	}
	n.life = l
	w.tell("%s boots", n.name)
	l.checkRecovery()
	l.process.Stall = w.stall
	l.process.Do(func() { w.tasks.Go(l.run) })
}

func (l *life) run() {
	w, log := l.world, slog.New(narrator{life: l})
	l.system = kit.NewSystem(log)
	member, err := cluster.Join(l.alive, cluster.Config{
		System: l.system, Store: l.store, NewTopic: l.newTopic, Log: log, Name: clusterName, Founders: replicas, Replicas: replicas,
		Balancer: w.balancer, Network: l, Actors: mesh.ActorsConfig{System: l.system, Log: log}, Messages: messages,
		Refusal: func() *fault.Error { return nil }, Observer: func() kit.PID { return kit.PID{} },
	})
	if err == nil {
		l.member = member
		<-l.alive.Done()
		l.users.Wait()
		member.Close()
	} else if l.alive.Err() == nil {
		l.exit(err)
	}
	l.system.Close()
	l.over = true
	// Pebble's own goroutines decide how long closing takes, so it waits until nothing counts.
	<-w.alive.Done()
	if err := l.store.Close(); err != nil && w.failure == nil {
		w.failure = fmt.Errorf("close the store of node %s: %w", l.name, err)
	}
}

// exit excuses one failure to join: empty nodes that hear no member set about founding a
// cluster, and find the logs of one in use. The node is then started again, as by a supervisor.
func (l *life) exit(cause error) {
	w := l.world
	if _, joined := l.store.Membership(); joined != "" || len(w.topics) == 0 || !strings.HasPrefix(cause.Error(), foundedAlready) {
		w.fail("node %s does not join: %v", l.name, cause)
		return
	}
	w.happened(foundingRefused)
	l.die(l.flushed())
	w.spawn(func() {
		if w.wait(restartPause) {
			l.boot()
		}
	})
}

// newTopic makes ledgers short, so that they close and go within a run.
func (l *life) newTopic(ref names.Ref, journal *persistence.Journal, bundle kit.PID, c *catalog.Catalog) kit.Actor {
	return topics.New(topics.Config{
		Ref: ref, Journal: journal, Bundle: bundle,
		Settings: topics.Settings{
			Node: l.name, Cluster: clusterName, LedgerEntries: int64(2 + rand.IntN(20)), LedgerSize: 1 << 20, LedgerAge: 10 * time.Second,
			SweepInterval: time.Second, IdleTimeout: 2 * time.Second, Deduplication: true,
			Ended: func(incarnation uint64) bool { return c.View().Ended(incarnation) },
		},
	})
}

// use runs fn in the process, and waits for it. Its context ends with the process,
// which does not wind down before fn has returned.
func (l *life) use(fn func(context.Context)) {
	if l.member != nil && l.alive.Err() == nil {
		l.users.Add(1)
		defer l.users.Done()
		l.process.Do(func() { fn(l.alive) })
	}
}

// die ends the process at once, and leaves the given disk.
func (l *life) die(disk *vfs.MemFS) {
	if l.over {
		return
	}
	l.world.tell("%s dies", l.name)
	l.applied = map[uint32]uint64{}
	for _, mark := range l.marks() {
		l.applied[mark.Bundle.Number] = mark.Sequence
	}
	l.over, l.life, l.disk, l.process = true, nil, disk, lockstep.Process{}
	l.end()
}

// flushed returns a copy of the disk that has all writes so far.
func (l *life) flushed() *vfs.MemFS {
	// No other goroutine may write in between, nor a fault take this for the node's own write.
	lockstep.Alone(func() {
		if err := l.store.Flush(); err != nil {
			panic(err)
		}
	})
	return synced(l.disk)
}

// doom readies a power cut, which the function that it returns makes at once. That
// leaves the disk as of the last write that asked to be durable. The disk as it is
// then might have more, or not, by the whims of Pebble's own goroutines.
func (l *life) doom() (cut func()) {
	durable := l.flushed()
	l.process.Synced = func() { durable = synced(l.disk) }
	return func() {
		if !l.over {
			l.die(durable)
			l.world.happened(powerCut)
		}
	}
}

// running lists the processes that have a cluster, whether they serve yet or not.
func (w *world) running() (lives []*life) {
	for _, n := range w.nodes {
		if l := n.life; l != nil && !l.over {
			if _, joined := l.store.Membership(); joined != "" {
				lives = append(lives, l)
			}
		}
	}
	return lives
}

func (w *world) serving() error {
	for _, n := range w.nodes {
		if n.life == nil || n.life.member == nil {
			return fmt.Errorf("node %s does not serve", n.name)
		}
	}
	return nil
}

// useAny is use on a node that is drawn. It does nothing if that does not serve.
func (w *world) useAny(fn func(context.Context, *life)) {
	if l := pick(w.nodes...).life; l != nil {
		l.use(func(ctx context.Context) { fn(ctx, l) })
	}
}
