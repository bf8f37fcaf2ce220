package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/geminga-mq/geminga/internal/admin"
	"github.com/geminga-mq/geminga/internal/cli/rest"
	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/internal/sleep"
	"github.com/geminga-mq/geminga/test/faults/history"
	"github.com/geminga-mq/geminga/test/faults/workload"
	"github.com/geminga-mq/geminga/test/nodeproc"
	"github.com/geminga-mq/geminga/test/sandbox"
)

const (
	// patience bounds each wait for what must happen.
	patience     = 2 * time.Minute
	pollInterval = 200 * time.Millisecond
	callTime     = 5 * time.Second
	diskSize     = 256 // MiB
	replicas     = 3
)

// A stage is one run's cluster. One goroutine uses it, and a method that fails ends
// the run by a panic that [stage.perform] recovers.
type stage struct {
	*nodeproc.Cluster
	options
	ctx     context.Context
	dir     string
	history *history.Recorder
	report  report
	work    *workload.Workload

	// starved is the node whose disk is full, and wound the damage that may still be on a disk.
	starved *nodeproc.Node
	wound   *wound
	// failedStarts counts each node's exits since it last served.
	failedStarts map[*nodeproc.Node]int
}

type abort struct{ error }

func must(err error) {
	if err != nil {
		panic(abort{err})
	}
}

func newStage(ctx context.Context, o options, dir string) (*stage, error) {
	binary, err := nodeproc.Binary()
	if err != nil {
		return nil, err
	}
	s := &stage{options: o, ctx: ctx, dir: dir, history: history.NewRecorder(), failedStarts: map[*nodeproc.Node]int{}}
	// With so little memory and such short ledgers, a light load soon has Pebble flush, compact and trim.
	settings := nodeproc.Settings{
		"node.memory": "64MiB", "broker.ledger.max_entries": 300, "broker.deduplication": true, "broker.bundles": 2,
		"cluster.balancer": "manual", "cluster.replicas": replicas, "log.level": "debug",
	}
	if o.archive != config.ArchiveNone {
		// The auditors are then several ledgers behind.
		maps.Copy(settings, nodeproc.Settings{"archive.kind": o.archive, "archive.after": "0s", "broker.ledger.max_entries": 70})
	}
	if o.archive == config.ArchiveDir {
		settings["archive.dir"] = filepath.Join(dir, "archive")
	}
	s.Cluster, err = nodeproc.NewCluster(binary, dir, o.nodes, settings)
	return s, err
}

// perform starts the nodes, and then plays.
func (s *stage) perform(play func()) error {
	return attempt(func() {
		if len(s.Nodes) > 1 {
			must(wire(s.Nodes, s.dir))
		} else {
			s.Nodes[0].Set(nodeproc.Settings{"cluster.peers": []string{}})
		}
		if s.inMemory() {
			for _, n := range s.Nodes {
				must(sandbox.MountDisk(n.DataDir(), diskSize))
			}
		}
		must(s.Start(s.ctx))
		play()
	})
}

// inMemory reports whether the nodes have disks that can be filled, in place of the machine's.
func (s *stage) inMemory() bool { return !s.fsync && s.soakTime == 0 }

func attempt(act func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case abort:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	act()
	return nil
}

// close ends the nodes, reads their logs, and copies what is on their disks out of the sandbox.
func (s *stage) close() (err error) {
	for _, n := range s.Nodes {
		if n.Running() {
			s.countObjects(n)
			s.saveProfile(n, "goroutine?debug=1", "goroutines.txt")
			_ = n.Kill() // One that has ended by itself has had its say in the log.
		}
		err = errors.Join(err, s.report.countErrors(n.Log()))
		if s.inMemory() {
			err = errors.Join(err, os.RemoveAll(ballastOf(n)), os.CopyFS(n.DataDir()+"-at-the-end", os.DirFS(n.DataDir())))
		}
	}
	return err
}

func (s *stage) saveProfile(n *nodeproc.Node, query, file string) {
	if profile, err := s.call(n, http.MethodGet, "/debug/pprof/"+query); err == nil {
		_ = os.WriteFile(filepath.Join(s.dir, n.Name(), file), profile, 0o600) // The logs say most.
	}
}

// say stamps a step, to be read beside the nodes' logs.
func (s *stage) say(format string, args ...any) {
	line := fmt.Sprintf("%s seed %d: %s\n", time.Now().Format("15:04:05.000"), s.seed, fmt.Sprintf(format, args...))
	fmt.Print(line)
	steps, err := os.OpenFile(filepath.Join(s.dir, "steps.log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	must(err)
	_, err = steps.WriteString(line)
	must(errors.Join(err, steps.Close()))
}

// await supervises the nodes until check has no objection.
func (s *stage) await(what string, check func() error) {
	for began, said := time.Now(), time.Now(); ; {
		s.supervise()
		err := check()
		switch {
		case err == nil:
			return
		case time.Since(began) > patience:
			must(fmt.Errorf("waited %v for %s: %w", patience, what, err))
		case time.Since(said) > patience/6:
			said = time.Now()
			s.say("still waiting for %s: %v", what, err)
		}
		sleep.For(s.ctx, pollInterval)
		must(s.ctx.Err())
	}
}

// linger supervises the nodes for a while.
func (s *stage) linger(d time.Duration) {
	for end := time.Now().Add(d); time.Now().Before(end); s.supervise() {
		sleep.For(s.ctx, min(pollInterval, time.Until(end)))
		must(s.ctx.Err())
	}
}

// call may be used from any goroutine.
func (s *stage) call(n *nodeproc.Node, method, path string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(s.ctx, callTime)
	defer cancel()
	answer, err := rest.New(n.AdminURL(), "").Do(ctx, method, path, nil)
	return answer.Body, err
}

func (s *stage) view(n *nodeproc.Node) (admin.ClusterView, error) {
	ctx, cancel := context.WithTimeout(s.ctx, callTime)
	defer cancel()
	return n.Status(ctx)
}

func (s *stage) others(not ...*nodeproc.Node) []*nodeproc.Node {
	return slices.DeleteFunc(slices.Clone(s.Nodes), func(n *nodeproc.Node) bool { return slices.Contains(not, n) })
}

// awaitWhole waits until the cluster could lose any node, and returns its bundles.
func (s *stage) awaitWhole() (bundles []admin.BundleView) {
	// Under load a replica is often a record behind, so all nodes are seldom safe to stop at one moment.
	unsafe := s.Nodes
	s.await("a whole cluster", func() (err error) {
		if bundles, err = s.keptBundles(); err != nil {
			unsafe = s.Nodes
			return err
		}
		for ; len(unsafe) > 0; unsafe = unsafe[1:] {
			if _, err := s.call(s.others(unsafe[0])[0], http.MethodGet, "/api/v1/cluster/nodes/"+unsafe[0].Name()+"/safe-to-stop"); err != nil {
				return err
			}
		}
		if err = s.checkHealed(); err != nil {
			unsafe = s.Nodes
		}
		return err
	})
	return bundles
}

// keptBundles returns an error unless all nodes serve, and each bundle has an owner and all its keepers.
func (s *stage) keptBundles() ([]admin.BundleView, error) {
	for _, n := range s.Nodes {
		if _, err := s.call(n, http.MethodGet, "/readyz"); err != nil {
			return nil, fmt.Errorf("%s: %w", n.Name(), err)
		}
	}
	view, err := s.view(s.Nodes[0])
	for _, b := range view.Bundles {
		if b.Owner == "" || len(b.Keepers) != replicas || len(b.Joining) > 0 {
			return nil, fmt.Errorf("%+v", b)
		}
	}
	return view.Bundles, err
}

// awaitSilence waits until each link's receiver takes its sender for dead.
func (s *stage) awaitSilence(links []link) {
	for _, l := range links {
		s.await(l.to.Name()+" to miss "+l.from.Name(), func() error {
			view, err := s.view(l.to)
			if slices.ContainsFunc(view.Nodes, func(n admin.NodeView) bool { return n.Name == l.from.Name() && n.Alive }) {
				return errors.New("it hears it")
			}
			return err
		})
	}
}
