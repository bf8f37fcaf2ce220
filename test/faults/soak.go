package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/geminga-mq/geminga/test/faults/history"
	"github.com/geminga-mq/geminga/test/nodeproc"
)

const (
	// shortestSoak has a first period in which caches can fill and compactions settle.
	shortestSoak   = 12 * time.Minute
	periods        = 6
	sampleInterval = 5 * time.Second
	samplesPerMove = 4

	flat history.Rule = "a steady load takes steady resources"
)

// A gauge is something that a node must not use more and more of.
type gauge struct {
	name string
	// It is a metric at /metrics, or else the size of a dir in the data directory.
	metric, dir string
	unit        float64
	// It may grow by a tenth and by slack, which covers a node that happens to own more.
	slack float64
}

var gauges = []gauge{
	{name: "resident MiB", metric: "process_resident_memory_bytes", unit: 1 << 20, slack: 4},
	// JetStream's buffer for a log's block goes up to 4 MiB as that fills, which takes a quiet log
	// much of a soak. The count of objects has no such steps.
	{name: "live heap MiB", metric: "go_memstats_heap_alloc_bytes", unit: 1 << 20, slack: 20},
	{name: "live objects k", metric: "go_memstats_heap_objects", unit: 1000, slack: 15},
	{name: "goroutines", metric: "go_goroutines", unit: 1, slack: 10},
	{name: "open files", metric: "process_open_fds", unit: 1, slack: 10},
	{name: "journal MiB", dir: "journal", unit: 1 << 20, slack: 6},
	{name: "logs MiB", dir: "logs", unit: 1 << 20, slack: 8},
}

// soak restarts no node, so that what leaks adds up. Moves keep actors and connections coming and going.
func (s *stage) soak() {
	series := map[string][]float64{}
	s.underLoad(func() {
		random, began := rand.New(rand.NewPCG(s.seed, 0)), time.Now()
		log, err := os.Create(filepath.Join(s.dir, "samples.log"))
		must(err)
		defer log.Close()
		for i, period := 1, 1; period <= periods; i++ {
			s.linger(sampleInterval)
			for _, n := range s.Nodes {
				for j, value := range s.sample(n) {
					name := n.Name() + " " + gauges[j].name
					series[name] = append(series[name], value)
					fmt.Fprintf(log, "%.0f\t%s\t%.1f\n", time.Since(began).Seconds(), name, value)
				}
			}
			if time.Since(began) >= s.soakTime*time.Duration(period)/periods {
				for _, n := range s.Nodes {
					s.saveProfile(n, "heap?gc=1", fmt.Sprint("heap-", period, ".pprof"))
					s.saveProfile(n, "goroutine?debug=1", fmt.Sprint("goroutines-", period, ".txt"))
				}
				period++
			}
			if i%samplesPerMove == 0 {
				if <-s.ask(move, random, s.awaitWhole()) == nil {
					s.report.count(changesTable, string(move), 1)
				}
				s.awaitResumed()
			}
		}
	})
	s.say("the median of each %v:", s.soakTime/periods)
	for _, g := range gauges {
		var trends []trend
		for _, n := range s.Nodes {
			name := n.Name() + " " + g.name
			trends = append(trends, medians(series[name]))
			s.say("%-17s %6.1f", name, trends[len(trends)-1])
		}
		if g.grown(trends...) {
			s.report.object(history.Violation{Rule: flat, Detail: fmt.Sprintf("%s has grown: %.1f", g.name, trends)})
		}
	}
}

// A trend is the median of each period. Collections and compactions make single samples jump.
type trend [periods]float64

func medians(samples []float64) (t trend) {
	for i := range t {
		part := samples[i*len(samples)/periods : (i+1)*len(samples)/periods]
		t[i] = slices.Sorted(slices.Values(part))[len(part)/2]
	}
	return t
}

// grown compares the highest node of the last period with that of the second. A node
// fills its caches only once it owns a busy bundle, which may be late.
func (g gauge) grown(nodes ...trend) bool {
	var early, late float64
	for _, t := range nodes {
		early, late = max(early, t[1]), max(late, t[periods-1])
	}
	return late > early*1.1+g.slack
}

// sample reads each gauge.
func (s *stage) sample(n *nodeproc.Node) (values []float64) {
	var names []string
	for _, g := range gauges {
		if g.metric != "" {
			names = append(names, g.metric)
		}
	}
	var metrics []float64
	s.await("the metrics of "+n.Name(), func() (err error) {
		// The heap is otherwise as large as the collector's limit lets it be, whatever is in use.
		if _, err = s.call(n, http.MethodGet, "/debug/pprof/heap?gc=1"); err == nil {
			metrics, err = s.metrics(n, names...)
		}
		return err
	})
	for _, g := range gauges {
		if g.metric != "" {
			values = append(values, metrics[slices.Index(names, g.metric)]/g.unit)
		} else {
			values = append(values, sizeOf(filepath.Join(n.DataDir(), g.dir))/g.unit)
		}
	}
	return values
}

func sizeOf(dir string) (size float64) {
	for _, path := range filesIn(dir) {
		if info, err := os.Stat(filepath.Join(dir, path)); err == nil {
			size += float64(info.Size())
		}
	}
	return size
}
