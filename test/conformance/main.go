package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/geminga-mq/geminga/test/nodeproc"
	"github.com/geminga-mq/geminga/test/sandbox"
)

// errFailed says that tests failed, which the report has already shown.
var errFailed = errors.New("tests failed")

type options struct {
	selection selection
	topology  topology
	parallel  int
	limit     time.Duration
	isolate   bool
	verbose   bool
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	switch strings.Join(os.Args[1:], " ") {
	case workerArg:
		err = work(ctx)
	case probeArg:
		err = sandbox.RaiseLoopback()
	default:
		err = run(ctx, parseFlags())
	}
	stop()
	if err != nil {
		if !errors.Is(err, errFailed) {
			fmt.Fprintln(os.Stderr, "conformance:", err)
		}
		os.Exit(1)
	}
}

func parseFlags() options {
	o := options{topology: single}
	flag.Func("run", "run only tests whose names match this `regexp`", func(s string) (err error) {
		o.selection.pattern, err = regexp.Compile(s)
		return err
	})
	flag.Func("group", "run only these comma-separated `groups` of tests.txt", func(s string) error {
		o.selection.groups = append(o.selection.groups, strings.Split(s, ",")...)
		return nil
	})
	flag.Func("cluster", "run against three nodes, in the `mode` direct, or relay to pass through one that owns nothing", func(s string) error {
		if o.topology = topology(s); o.topology != direct && o.topology != relay {
			return errors.New("want direct or relay")
		}
		return nil
	})
	flag.BoolVar(&o.selection.waiting, "waiting", false, "also run the tests of waiting.txt")
	flag.IntVar(&o.parallel, "parallel", 4, "tests to run at once, given network namespaces")
	flag.DurationVar(&o.limit, "timeout", 3*time.Minute, "time limit of each test")
	flag.BoolVar(&o.isolate, "namespaces", true, "give each test a network namespace; false runs one at a time on the machine's own loopback")
	flag.BoolVar(&o.verbose, "v", false, "print every test's whole output and its node's whole log")
	flag.Parse()
	return o
}

func run(ctx context.Context, o options) error {
	switch {
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q; choose tests with -run or -group", flag.Arg(0))
	case o.parallel < 1 || o.limit <= 0:
		return fmt.Errorf("-parallel %d, -timeout %v: both must be above 0", o.parallel, o.limit)
	}
	all, err := parseList(testsFile, waitingFile)
	if err != nil {
		return err
	}
	chosen, held, err := o.selection.split(all)
	if err != nil {
		return err
	}
	runJob, parallel, err := chooseRunner(ctx, o)
	if err != nil {
		return err
	}

	scratch, err := os.MkdirTemp("", "geminga-conformance-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()

	fmt.Printf("building the node and the client's tests, to run %d of them, %d at a time\n", len(chosen), parallel)
	nodeBinary, err := nodeproc.Binary()
	if err != nil {
		return err
	}
	s, err := buildSuite(ctx, filepath.Join(scratch, "client"), chosen)
	if err != nil {
		return err
	}

	r, nodeDirs := &report{out: os.Stdout, verbose: o.verbose}, scratch
	runTest := func(t test) {
		j := job{Test: t.name, TestBinary: s.binary(t), NodeBinary: nodeBinary, Topology: o.topology, Keys: s.keysFor(t), ScratchDir: nodeDirs, Limit: o.limit}
		if res := runJob(ctx, j); ctx.Err() == nil {
			r.add(t, res)
		}
	}
	forEach(ctx, slices.DeleteFunc(slices.Clone(chosen), test.timed), parallel, runTest)
	// One fsync behind the disk's other writes can outlast a timed test's deadline.
	if inMemory, err := os.MkdirTemp("/dev/shm", "geminga-conformance-"); err == nil {
		defer func() { _ = os.RemoveAll(inMemory) }()
		nodeDirs = inMemory
	}
	forEach(ctx, slices.DeleteFunc(slices.Clone(chosen), func(t test) bool { return !t.timed() }), 1, runTest)
	r.finish(held)
	switch {
	case ctx.Err() != nil:
		return errors.New("interrupted before every test had run")
	case len(r.failed) > 0:
		return errFailed
	}
	return nil
}

// chooseRunner returns the way to run a job here, and how many may run at once.
func chooseRunner(ctx context.Context, o options) (func(context.Context, job) result, int, error) {
	if o.isolate {
		err := probeNamespaces(ctx)
		if err == nil {
			return runIsolated, o.parallel, nil
		}
		fmt.Printf("no network namespaces: %v\n", err)
	}
	return runHere, 1, checkPortsFree(suitePorts)
}

// forEach calls do for each test, at most parallel at once, until ctx ends.
func forEach(ctx context.Context, tests []test, parallel int, do func(test)) {
	var wg sync.WaitGroup
	defer wg.Wait()
	slots := make(chan struct{}, parallel)
	for _, t := range tests {
		slots <- struct{}{}
		if ctx.Err() != nil {
			return
		}
		wg.Go(func() {
			do(t)
			<-slots
		})
	}
}
