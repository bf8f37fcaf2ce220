package simulation

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/test/simulation/lockstep"
	"github.com/geminga-mq/geminga/test/simulation/weave"
)

// quickBatch is how many seeds run unless others are asked for.
const quickBatch = 60

var (
	seeds = flag.String("seeds", fmt.Sprint("1-", quickBatch), "one seed, or the first and the last as in 1-100")
	story = flag.Bool("story", false, "print all that happens")
)

func TestMain(m *testing.M) {
	if lockstep.Woven() {
		// Neither changes a result. One goroutine runs at a time, and all is garbage soon.
		runtime.GOMAXPROCS(1)
		if os.Getenv("GOGC") == "" {
			debug.SetGCPercent(400)
		}
		os.Exit(m.Run())
	}
	if err := runWoven(); err != nil {
		if _, hasSaidWhy := errors.AsType[*exec.ExitError](err); !hasSaidWhy {
			fmt.Fprintln(os.Stderr, err)
		}
		os.Exit(1)
	}
}

func runWoven() error {
	dir, err := os.MkdirTemp("", "geminga-simulation")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	// The reclaimer only waits for Pebble's compactions, whose pace no seed decides.
	binary, err := weave.Test(dir, "persistence/reclaim.go")
	if err != nil {
		return errors.New("weave the simulation: " + err.Error())
	}
	woven := exec.Command(binary, os.Args[1:]...)
	woven.Stdout, woven.Stderr = os.Stdout, os.Stderr
	return woven.Run()
}

func seedRange(t *testing.T) (first, last uint64) {
	from, to, isRange := strings.Cut(*seeds, "-")
	if !isRange {
		to = from
	}
	first, errFirst := strconv.ParseUint(from, 10, 64)
	last, errLast := strconv.ParseUint(to, 10, 64)
	require.True(t, errFirst == nil && errLast == nil && first <= last, "-seeds is %q; want a number, or a range such as 1-100", *seeds)
	return first, last
}

func play(t *testing.T, seed uint64, faults func(*world)) (o outcome) {
	name := fmt.Sprintf("seed %d (replay it with `make simulate SEEDS=%d STORY=true`)", seed, seed)
	var out io.Writer
	if *story {
		out = os.Stdout
	}
	defer func() {
		if cause := recover(); cause != nil {
			panic(fmt.Sprintf("%s: %v; before that: %v", name, cause, o.failure))
		}
	}()
	synctest.Test(t, func(*testing.T) { o = simulate(name, seed, out, faults) })
	if o.failure != nil {
		t.Errorf("%s: %v", name, o.failure)
	}
	return o
}

func TestClusterKeepsItsPromises(t *testing.T) {
	first, last := seedRange(t)
	events, steps := map[event]int{}, 0
	for seed := first; seed <= last; seed++ {
		o := play(t, seed, (*world).rage)
		if steps += o.Steps; first == last {
			t.Logf("digest %016x", o.Digest)
		}
		for e, count := range o.events {
			events[e] += count
		}
	}
	t.Logf("%9d steps in %d seeds", steps, last-first+1)
	for _, e := range slices.Sorted(maps.Keys(events)) {
		t.Logf("%9d %s", events[e], e)
	}
	if last-first+1 >= quickBatch {
		for _, e := range allEvents() {
			require.Positive(t, events[e], "no seed came to this: %s", e)
		}
	}
}

func TestEmptyNodesThatHearNoMemberFoundNoSecondCluster(t *testing.T) {
	o := play(t, 1, func(w *world) {
		members := w.nodes
		for range replicas {
			w.addNode()
		}
		for _, member := range members {
			for _, stranger := range w.nodes[len(members):] {
				w.network.cuts[route{member.name, stranger.name}]++
			}
		}
		w.wait(stormTime)
		clear(w.network.cuts)
	})
	require.Positive(t, o.events[foundingRefused])
}

func TestSeedReplaysExactly(t *testing.T) {
	first, last := seedRange(t)
	var digests []uint64
	for seed := first; seed <= first+(last-first)/10; seed++ {
		once, again := play(t, seed, (*world).rage), play(t, seed, (*world).rage)
		require.Equal(t, once, again, "seed %d", seed)
		require.NotContains(t, digests, once.Digest, "seed %d has the digest of another", seed)
		digests = append(digests, once.Digest)
	}
}
