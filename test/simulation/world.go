package simulation

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/geminga-mq/geminga/balancer"
	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/sleep"
	"github.com/geminga-mq/geminga/test/simulation/lockstep"
)

const (
	replicas  = 3
	stormTime = 12 * time.Second
	// patience is how long the cluster has to come right once no fault is left.
	patience = 90 * time.Second
)

// An outcome is what a seed has come to.
type outcome struct {
	lockstep.Trace
	events map[event]int
	// failure is the first broken promise, if any.
	failure error
}

// A world is one seed's cluster. Only one goroutine runs at a time, so it has no locks.
type world struct {
	outcome
	story io.Writer // nil unless it is wanted
	began time.Time
	alive context.Context
	end   context.CancelFunc
	tasks sync.WaitGroup
	// outside is where the network and the clients run, which no fault stops.
	outside lockstep.Process

	network  network
	logs     map[string]*log
	nodes    []*node
	balancer balancer.Balancer
	topics   []*topic
	storm    storm
	copies   map[place]sighting
}

// simulate needs a synctest bubble of its own.
func simulate(name string, seed uint64, story io.Writer, faults func(*world)) outcome {
	w := &world{outcome: outcome{events: map[event]int{}}, story: story, began: time.Now(), logs: map[string]*log{}, copies: map[place]sighting{}}
	w.network = network{world: w, cuts: map[route]int{}, arrivals: map[route]time.Time{}}
	w.alive, w.end = context.WithCancel(context.Background())
	lockstep.Run(name, seed, func() {
		w.run(faults)
		w.Trace = lockstep.SoFar()
		w.end()
		w.tasks.Wait()
	})
	return w.outcome
}

func (w *world) run(faults func(*world)) {
	w.balancer = pick(balancer.Manual(), balancer.Even())
	for range pick(3, 3, 4) {
		w.addNode()
	}
	if !w.await("the cluster is founded", w.serving) || !w.await("the topics are created", w.createTopics) {
		return
	}
	for _, t := range w.topics {
		t.startClients()
	}
	faults(w)
	for _, t := range w.topics {
		t.finish()
	}
	if w.await("all is confirmed and acked", w.drained) && w.await("the cluster comes to rest", w.atRest) {
		w.audit()
		for _, t := range w.topics {
			t.check()
		}
	}
}

func (w *world) createTopics() error {
	ctx, cancel := context.WithTimeout(w.alive, 3*time.Second)
	defer cancel()
	c := w.nodes[0].life.member.Catalog()
	err := c.Do(ctx, catalog.Seed{Cluster: clusterName, Bundles: pick(1, 2)})
	for err == nil && len(w.topics) < 2 {
		name := names.Topic{Domain: names.Persistent, Namespace: names.Default, Local: fmt.Sprintf("t%d-%d", len(w.topics), rand.IntN(1000))}
		if err = c.Do(ctx, catalog.CreateTopic{Name: name}); err == nil {
			w.topics = append(w.topics, newTopic(w, name))
		}
	}
	for _, t := range w.topics {
		if err == nil {
			err = t.createSubscriptions(ctx, w.nodes[0].life)
		}
	}
	return err
}

// await fails the run unless lacks comes to return nil.
func (w *world) await(what string, lacks func() error) bool {
	for deadline := time.Now().Add(patience); w.alive.Err() == nil; sleep.For(w.alive, 250*time.Millisecond) {
		err := lacks()
		if err == nil {
			return true
		}
		if time.Now().After(deadline) {
			w.fail("no progress: %s has passed, and not yet %s: %v", patience, what, err)
		}
	}
	return false
}

// spawn runs fn outside any node.
func (w *world) spawn(fn func()) { w.outside.Do(func() { w.tasks.Go(fn) }) }

// fail ends the run.
func (w *world) fail(format string, args ...any) {
	if w.alive.Err() == nil {
		w.failure = fmt.Errorf("at %s: %s", w.clock(), fmt.Sprintf(format, args...))
		w.end()
	}
}

func (w *world) clock() string { return fmt.Sprintf("%.6fs", time.Since(w.began).Seconds()) }

// tell adds a line to the story, and to its digest.
func (w *world) tell(format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	if lockstep.Note(line); w.story != nil && w.alive.Err() == nil {
		fmt.Fprintln(w.story, w.clock(), line)
	}
}

// A narrator is a node's slog.Handler.
type narrator struct {
	life  *life
	attrs []slog.Attr
}

func (narrator) Enabled(context.Context, slog.Level) bool { return true }
func (n narrator) WithGroup(string) slog.Handler          { return n }

func (n narrator) WithAttrs(attrs []slog.Attr) slog.Handler {
	return narrator{n.life, append(attrs[:len(attrs):len(attrs)], n.attrs...)}
}

func (n narrator) Handle(_ context.Context, r slog.Record) error {
	if n.life.over {
		return nil
	}
	w, attrs := n.life.world, n.attrs[:len(n.attrs):len(n.attrs)]
	r.Attrs(func(a slog.Attr) bool {
		attrs = append(attrs, a)
		return true
	})
	if e, known := eventsByMessage[r.Message]; known {
		w.happened(e)
	} else if r.Level >= slog.LevelError {
		w.fail("node %s has logged an error: %s %v", n.life.name, r.Message, attrs)
	}
	w.tell("%s: %s %v", n.life.name, r.Message, attrs)
	return nil
}

func pick[T any](choices ...T) T { return choices[rand.IntN(len(choices))] }

func oneIn(n int) bool { return rand.IntN(n) == 0 }

// upTo returns a duration below the limit.
func upTo(limit time.Duration) time.Duration { return time.Duration(rand.Int64N(int64(limit))) }
