// Faults strikes clusters of real nodes while real clients work, and then checks the
// clients' history. Run it with `make faults`; docs/testing.md has its modes.
//
// Each run is this program again, in a sandbox of its own, where it makes a network
// namespace and a small disk for each node. It needs Linux with user namespaces, ip,
// unshare and nsenter, and no root. It exits with 1 if a promise was broken, and then
// keeps the history, the logs and the data.
//
// A seed fixes the faults, their order and their lengths. It does not fix what the
// nodes are doing at the time.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/geminga-mq/geminga/internal/config"
)

type options struct {
	seed                  uint64
	count, runs, parallel int
	nodes, rate           int
	kinds                 []kind
	archive               string
	flaw                  *flaw
	soakTime              time.Duration
	fsync, keep           bool
}

var archives = []string{config.ArchiveNone, config.ArchiveDir, config.ArchiveCluster}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	o, err := parse(flag.CommandLine, os.Args[1:])
	if dir := os.Getenv(dirVariable); err == nil && dir != "" {
		err = o.runInside(ctx, dir)
	} else if err == nil {
		err = o.runAll(ctx)
	}
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "faults:", err)
		os.Exit(1)
	}
}

func parse(flags *flag.FlagSet, args []string) (o options, err error) {
	flags.Uint64Var(&o.seed, "seed", 1, "of the first run; each further run takes the next")
	flags.IntVar(&o.count, "count", 0, "faults in each run (default: one of each kind)")
	flags.IntVar(&o.runs, "runs", 1, "clusters to strike, each with a seed of its own")
	flags.IntVar(&o.parallel, "parallel", 4, "runs at once")
	flags.IntVar(&o.nodes, "nodes", 3, "in each cluster, 3 to 9; with -fsync, also 1")
	flags.IntVar(&o.rate, "rate", 300, "messages a second")
	flags.StringVar(&o.archive, "archive", config.ArchiveNone, "the nodes' archive.kind, which takes each ledger as it closes: "+strings.Join(archives, ", "))
	flags.DurationVar(&o.soakTime, "soak", 0, "work this long with moves and no faults, and check that memory, goroutines and disk stay flat")
	flags.BoolVar(&o.fsync, "fsync", false, "in place of faults, trace the nodes with strace, and check that each confirmation follows an fsync")
	flags.BoolVar(&o.keep, "keep", false, "keep the history and the logs of runs that pass")
	flags.Func("kinds", "of faults, with commas: "+namesOf(kinds)+" (default: all)", func(list string) error {
		o.kinds, err = choose(kinds, strings.Split(list, ",")...)
		return err
	})
	flags.Func("flaw", "break the node on purpose, and succeed only if the check objects: "+namesOf(flaws), func(name string) error {
		chosen, err := choose(flaws, name)
		if err == nil {
			o.flaw = &chosen[0]
		}
		return err
	})
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	if o.kinds == nil && o.flaw != nil {
		o.kinds, err = choose(kinds, o.flaw.shownBy...)
	}
	if o.kinds == nil {
		o.kinds = kinds
	}
	if o.count == 0 {
		o.count = len(o.kinds)
	}
	return o, errors.Join(err, o.check())
}

func (o options) check() error {
	switch {
	case o.count < 1 || o.runs < 1 || o.parallel < 1 || o.rate < 1:
		return errors.New("-count, -runs, -parallel and -rate must be above 0")
	case o.nodes > 9 || o.nodes < 3 && (o.nodes != 1 || !o.fsync):
		return errors.New("-nodes must be 3 to 9, or 1 with -fsync")
	case !slices.Contains(archives, o.archive):
		return errors.New("-archive must be one of " + strings.Join(archives, ", "))
	case o.soakTime != 0 && (o.fsync || o.soakTime < shortestSoak):
		return fmt.Errorf("-soak must be at least %v, and does not go with -fsync", shortestSoak)
	}
	return nil
}

func namesOf[T fmt.Stringer](all []T) string {
	var names []string
	for _, one := range all {
		names = append(names, one.String())
	}
	return strings.Join(names, ", ")
}

func choose[T fmt.Stringer](all []T, names ...string) (chosen []T, err error) {
	for _, name := range names {
		i := slices.IndexFunc(all, func(one T) bool { return one.String() == name })
		if i < 0 {
			return nil, fmt.Errorf("%q is none of %s", name, namesOf(all))
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}
