package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/geminga-mq/geminga/internal/admin"
	"github.com/geminga-mq/geminga/test/faults/history"
	"github.com/geminga-mq/geminga/test/faults/workload"
	"github.com/geminga-mq/geminga/test/nodeproc"
)

const (
	// auditLag outlasts a few faults, and the entries that a node has in memory.
	auditLag = 45 * time.Second
	// maxBundles is where splits stop.
	maxBundles = 8
)

// A step is one fault of a schedule.
type step struct {
	kind
	// hold is how long it lasts once it has taken effect.
	hold time.Duration
	// change is asked for just before it, so that the two overlap.
	change change
	// random decides the rest, which depends on the cluster's state.
	random *rand.Rand
}

type change string

const move, split change = "moves", "splits"

// schedule deals the kinds in rounds, so that none is left out.
func schedule(seed uint64, kinds []kind, count int) (steps []step) {
	random := rand.New(rand.NewPCG(seed, 0))
	for len(steps) < count {
		for _, i := range random.Perm(len(kinds)) {
			n := len(steps)
			hold := time.Duration(random.Int64N(int64(3 * time.Second)))
			if n >= len(kinds) && random.IntN(8) == 0 {
				// These outlast an owner's patience with its log, and at times that with a keeper.
				hold *= 12
			}
			steps = append(steps, step{kinds[i], hold, []change{move, split, "", move, ""}[n%5], rand.New(rand.NewPCG(seed, uint64(n+1)))})
		}
	}
	return steps[:count]
}

func (s *stage) campaign() {
	s.underLoad(func() {
		bundles := s.awaitWhole()
		for i, step := range schedule(s.seed, s.kinds, s.count) {
			if step.spoils && s.wound != nil {
				s.settleWound()
				bundles = s.awaitWhole()
			}
			victim, changed := s.pick(step.random, bundles), s.ask(step.change, step.random, bundles)
			s.linger(time.Duration(step.random.Int64N(int64(300 * time.Millisecond))))
			note := fmt.Sprintf("fault %d, %s", i+1, step.name)
			s.say("%s, for %v", note, step.hold.Round(time.Millisecond))
			s.history.Record(history.Event{Kind: history.Struck, Note: note})
			step.strike(s, step, victim)
			s.report.count(faultsTable, step.name, 1)
			s.history.Record(history.Event{Kind: history.Mended, Note: note})

			if <-changed == nil {
				s.report.count(changesTable, string(step.change), 1)
			}
			if step.spoils {
				s.awaitWhole()
				s.moveAllTo(victim)
			}
			bundles = s.awaitWhole()
			s.awaitResumed()
			if s.wound != nil && s.wound.gone() {
				s.settleWound() // It excuses no further exit.
			}
		}
		s.settleWound()
	})
}

// underLoad plays while clients work, and then checks their history, even of a play that has failed.
func (s *stage) underLoad(play func()) {
	log, err := os.Create(filepath.Join(s.dir, "clients.log"))
	must(err)
	var adminURLs []string
	for _, n := range s.Nodes {
		adminURLs = append(adminURLs, n.AdminURL())
	}
	s.awaitWhole()
	s.work, err = workload.Start(s.ctx, workload.Config{
		URL: s.URL(), AdminURL: strings.Join(adminURLs, ","), Rate: s.rate, Lag: auditLag, History: s.history, Log: log,
	})
	must(err)
	failure := attempt(func() {
		s.awaitResumed()
		play()
	})
	if failure != nil {
		s.say("%v", failure)
	}
	failure = errors.Join(failure, attempt(s.finish))

	events := s.history.Events()
	for _, e := range events {
		if e.Kind != history.Struck && e.Kind != history.Mended && e.Kind != history.Drained && e.Kind != history.Reopened {
			s.report.count(operationsTable, string(e.Kind), 1)
		}
	}
	for _, v := range history.Check(events, patience) {
		s.report.object(v)
	}
	must(errors.Join(failure, history.Save(filepath.Join(s.dir, "history.jsonl"), events)))
}

func (s *stage) finish() {
	s.say("read all that is left")
	ctx, cancel := context.WithTimeout(s.ctx, patience)
	defer cancel()
	finished := make(chan error, 1)
	go func() { finished <- s.work.Finish(ctx) }()
	for len(finished) == 0 && ctx.Err() == nil {
		s.linger(pollInterval)
	}
	select {
	case err := <-finished:
		must(err)
	case <-time.After(callTime):
		must(errors.New("a client does not return"))
	}
}

func (s *stage) awaitResumed() {
	since := s.history.Now()
	s.await("the clients to go on", func() error { return s.work.Resumed(since) })
}

// awaitConfirmed waits only for some part of the workload to have an answer.
func (s *stage) awaitConfirmed() {
	since := s.history.Now()
	s.await("a receipt", func() error {
		if slices.Max(slices.Collect(maps.Values(s.history.Answered()))) <= since {
			return errors.New("there is none")
		}
		return nil
	})
}

// pick prefers a node that owns something.
func (s *stage) pick(random *rand.Rand, bundles []admin.BundleView) *nodeproc.Node {
	victim, owner := s.Nodes[random.IntN(len(s.Nodes))], s.Node(bundles[random.IntN(len(bundles))].Owner)
	if random.IntN(3) > 0 {
		return owner
	}
	return victim
}

func bundlePath(b admin.BundleView) string {
	return "/admin/v2/namespaces/" + b.Namespace + "/" + b.Range
}

func (s *stage) move(b admin.BundleView, to *nodeproc.Node) error {
	_, err := s.call(to, http.MethodPut, bundlePath(b)+"/unload?destinationBroker="+to.Name())
	return err
}

// ask begins a change, and gives its answer later. Amid a fault, any answer is right.
func (s *stage) ask(c change, random *rand.Rand, bundles []admin.BundleView) <-chan error {
	b, answer := bundles[random.IntN(len(bundles))], make(chan error, 1)
	to := s.others(s.Node(b.Owner))[random.IntN(len(s.Nodes)-1)]
	switch {
	case c == move:
		s.say("move %s/%s from %s to %s", b.Namespace, b.Range, b.Owner, to.Name())
		go func() { answer <- s.move(b, to) }()
	case c == split && len(bundles) < maxBundles:
		s.say("split %s/%s of %s", b.Namespace, b.Range, b.Owner)
		go func() {
			_, err := s.call(to, http.MethodPut, bundlePath(b)+"/split?splitAlgorithmName=range_equally_divide")
			answer <- err
		}()
	default:
		answer <- errors.New("nothing was asked")
	}
	return answer
}

// moveAllTo has a node serve the clients from its own disk.
func (s *stage) moveAllTo(n *nodeproc.Node) {
	s.await(n.Name()+" to own every bundle", func() error {
		view, err := s.view(n)
		elsewhere := slices.DeleteFunc(view.Bundles, func(b admin.BundleView) bool { return b.Owner == n.Name() })
		answers := make(chan error)
		for _, b := range elsewhere {
			go func() { answers <- s.move(b, n) }()
		}
		for range elsewhere {
			err = errors.Join(err, <-answers)
		}
		return err
	})
}
