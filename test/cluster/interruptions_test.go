//go:build process

package cluster

import (
	"context"
	"crypto/rand"
	mathrand "math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/geminga-mq/geminga/internal/admin"
	"github.com/geminga-mq/geminga/test/nodeproc"
)

// interrupt asks a bystander for an operation, and kills the victim once moment
// returns. The victim is started again when the others have carried on without it.
func (l *load) interrupt(path string, victim *nodeproc.Node, moment func()) {
	l.t.Helper()
	l.awaitSafeToStop(victim)
	ctx, cancel := context.WithCancel(l.t.Context())
	bystander := l.other(victim)
	var asking sync.WaitGroup
	defer asking.Wait()
	defer cancel()
	l.say("ask for %s", path)
	asking.Go(func() { _ = call(ctx, bystander, http.MethodPut, path) }) // Either outcome is right.
	moment()
	l.kill(victim)
	l.resumes()
	l.startAll()
}

// within returns a seeded moment up to limit from when it is called.
func within(random *mathrand.Rand, limit time.Duration) func() {
	return func() { time.Sleep(time.Duration(random.Int64N(int64(limit)))) }
}

func TestEitherSideCrashesDuringAMove(t *testing.T) {
	t.Parallel()
	f, random := found(t, 1, nil), mathrand.New(mathrand.NewPCG(1, 1))
	l := f.load(3)
	for round := range 4 {
		b := f.settled()[0]
		sides := []*nodeproc.Node{f.Node(b.Owner), f.other(f.Node(b.Owner))}
		l.interrupt(movePath(b, sides[1]), sides[round%2], within(random, 30*time.Millisecond))
	}
	l.audit()
}

func TestEitherSideCrashesDuringACopy(t *testing.T) {
	t.Parallel()
	f := found(t, 1, nil)
	l := f.load(2)
	f.fill(12)
	f.add()
	for round := range 2 {
		b := f.settled()[0]
		joiner := f.Nodes[slices.IndexFunc(f.Nodes, func(n *nodeproc.Node) bool { return !slices.Contains(b.Keepers, n.Name()) })]
		sides := []*nodeproc.Node{joiner, f.Node(b.Owner)}
		l.interrupt(movePath(b, joiner), sides[round], func() {
			f.awaitView("joiner", func(view admin.ClusterView) bool {
				return slices.Contains(slices.Concat(view.Bundles[0].Joining, view.Bundles[0].Keepers), joiner.Name())
			})
		})
		f.move(b, joiner)
		l.resumes()
	}
	l.audit()
}

// fill gives the bundle enough for a copy of it to take several pages.
func (f fixture) fill(mebibytes int) {
	const topic = namespace + "/ballast"
	clients := f.via(f.other())
	clients.Consumer(subscription(topic, untouched)).Close()
	producer := clients.Producer(pulsar.ProducerOptions{Topic: topic, DisableBatching: true, SendTimeout: patience})
	defer producer.Close()
	for range mebibytes {
		payload := make([]byte, 1<<20)
		rand.Read(payload)
		_, err := producer.Send(f.t.Context(), &pulsar.ProducerMessage{Payload: payload})
		f.must(err)
	}
}

func TestANodeCrashesDuringASplit(t *testing.T) {
	t.Parallel()
	f, random := found(t, 1, nil), mathrand.New(mathrand.NewPCG(2, 1))
	l := f.load(6)
	for round := range 4 {
		bundles := f.settled()
		b := bundles[random.IntN(len(bundles))]
		victim := []*nodeproc.Node{f.Node(b.Owner), f.catalogOwner(), f.other(f.Node(b.Owner))}[round%3]
		l.interrupt(splitPath(b), victim, within(random, 500*time.Millisecond))
		// The crash may have come before the split was planned.
		_ = call(t.Context(), f.other(), http.MethodPut, splitPath(b))
		f.awaitBundles(len(bundles) + 1)
	}
	l.audit()
}
