//go:build process

package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/geminga-mq/geminga/test/nodeproc"
)

// foundFragile returns a cluster with one bundle, whose nodes can crash at a step.
func foundFragile(t *testing.T) fixture {
	f := layOut(t, nil)
	f.must(f.MakeFragile())
	f.startAll()
	f.createNamespace(1)
	return f
}

// interrupt asks for an operation, in which the first node to reach the step
// dies. That one is started again when the others have carried on without it.
func (l *load) interrupt(path, step string) {
	l.t.Helper()
	for _, n := range l.Nodes {
		l.awaitSafeToStop(n)
	}
	l.must(l.CrashAt(step))
	ctx, cancel := context.WithCancel(l.t.Context())
	var asking sync.WaitGroup
	defer asking.Wait()
	defer cancel()
	l.say("ask for %s", path)
	asked := l.other()
	asking.Go(func() { _ = call(ctx, asked, http.MethodPut, path) }) // Either outcome is right.
	l.await("a crash at "+step, func() error {
		if l.Crashed() == nil {
			return errors.New("no node has logged it")
		}
		return nil
	})
	l.resumes()
	l.startAll()
}

func TestACrashAtEachStepOfAMove(t *testing.T) {
	t.Parallel()
	f := foundFragile(t)
	l := f.load(3)
	for _, step := range []string{"bundle moves", "bundle vacated", "tenure ended", "claim due", "bundle claimed"} {
		b := f.settled()[0]
		l.interrupt(nodeproc.MovePath(b, f.other(f.Node(b.Owner))), step)
	}
	l.audit()
}

func TestACrashAtEachStepOfACopy(t *testing.T) {
	t.Parallel()
	f := foundFragile(t)
	l := f.load(2)
	f.fill(12)
	f.add()
	for _, step := range []string{"keeper listed", "page given", "copy begun", "page copied", "copy adopted"} {
		b := f.settled()[0]
		joiner := f.Nodes[slices.IndexFunc(f.Nodes, func(n *nodeproc.Node) bool { return !slices.Contains(b.Keepers, n.Name()) })]
		l.interrupt(nodeproc.MovePath(b, joiner), step)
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

func TestACrashAtEachStepOfASplit(t *testing.T) {
	t.Parallel()
	f := foundFragile(t)
	l := f.load(6)
	for _, step := range []string{"log created", "bundle is split", "bundle vacated", "tenure ended", "seal seen", "log retired"} {
		bundles := f.settled()
		l.interrupt(nodeproc.SplitPath(bundles[0]), step)
		f.awaitBundles(len(bundles) + 1)
	}
	l.audit()
}
