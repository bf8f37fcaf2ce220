//go:build process

package cluster

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/geminga-mq/geminga/internal/admin"
	"github.com/geminga-mq/geminga/test/nodeproc"
)

// The other tests let the cluster recover from each failure. Here failures, moves
// and splits overlap, and a majority is often down.
func TestOverlappingFailures(t *testing.T) {
	t.Parallel()
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			f, random := found(t, 2, nil), rand.New(rand.NewPCG(seed, 3))
			l := f.load(4)
			f.add()
			ctx, cancel := context.WithCancel(t.Context())
			var asking sync.WaitGroup
			for range 8 {
				view, err := f.other().Status(ctx)
				f.must(err)
				path, via := f.anyOperation(view, random), f.other()
				f.say("ask for %s", path)
				asking.Go(func() { _ = call(ctx, via, http.MethodPut, path) }) // Either outcome is right.
				sleepUpTo(random, 700*time.Millisecond)
				f.disturb(random)
			}
			cancel()
			asking.Wait()
			l.resumes()
			for _, n := range f.Nodes {
				f.awaitSafeToStop(n)
			}
			f.settled()
			l.audit()
		})
	}
}

func (f fixture) anyOperation(view admin.ClusterView, random *rand.Rand) string {
	b := view.Bundles[random.IntN(len(view.Bundles))]
	if random.IntN(3) == 0 {
		return nodeproc.SplitPath(b)
	}
	return nodeproc.MovePath(b, f.Nodes[random.IntN(len(f.Nodes))])
}

// disturb kills or pauses one or two nodes for a moment.
func (f fixture) disturb(random *rand.Rand) {
	victims, pause := random.Perm(len(f.Nodes))[:1+random.IntN(2)], random.IntN(3) == 0
	for _, i := range victims {
		if n := f.Nodes[i]; pause {
			f.say("pause %s", n.Name())
			f.must(n.Pause())
		} else {
			f.kill(n)
		}
	}
	sleepUpTo(random, 5*time.Second)
	for _, i := range victims {
		if pause {
			f.must(f.Nodes[i].Resume())
		}
	}
	f.startAll()
}

func sleepUpTo(random *rand.Rand, limit time.Duration) {
	time.Sleep(time.Duration(random.Int64N(int64(limit))))
}
