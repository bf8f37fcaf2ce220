package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/geminga-mq/geminga/test/faults/history"
	"github.com/geminga-mq/geminga/test/nodeproc"
)

const (
	// shortestSoak has a first sixth in which caches can fill and compactions settle.
	shortestSoak   = 12 * time.Minute
	sampleInterval = 5 * time.Second
	samplesPerMove = 4

	flat history.Rule = "a steady load takes steady resources"
)

// A gauge is something that a node must not use more and more of.
type gauge struct {
	name string
	// metric is its name at /metrics, and empty for the last, the disk.
	metric string
	unit   float64
	// It may grow by a tenth and by slack, which covers a node that happens to own more.
	slack float64
}

var gauges = []gauge{
	{"resident MiB", "process_resident_memory_bytes", 1 << 20, 4},
	{"heap MiB", "go_memstats_heap_inuse_bytes", 1 << 20, 4},
	{"goroutines", "go_goroutines", 1, 10},
	{"open files", "process_open_fds", 1, 10},
	{"disk MiB", "", 1 << 20, 8},
}

// soak restarts no node, so that what leaks adds up. Moves keep actors and connections coming and going.
func (s *stage) soak() {
	series := map[string][]float64{}
	s.underLoad(func() {
		random, began := rand.New(rand.NewPCG(s.seed, 0)), time.Now()
		log, err := os.Create(filepath.Join(s.dir, "samples.log"))
		must(err)
		defer log.Close()
		for i := 1; time.Since(began) < s.soakTime; i++ {
			s.linger(sampleInterval)
			for _, n := range s.Nodes {
				for j, value := range s.sample(n) {
					name := n.Name() + " " + gauges[j].name
					series[name] = append(series[name], value)
					fmt.Fprintf(log, "%.0f\t%s\t%.1f\n", time.Since(began).Seconds(), name, value)
				}
			}
			if i%samplesPerMove == 0 {
				if <-s.ask(move, random, s.awaitWhole()) == nil {
					s.report.count(changesTable, string(move), 1)
				}
				s.awaitResumed()
			}
		}
	})
	for _, g := range gauges {
		for _, n := range s.Nodes {
			name := n.Name() + " " + g.name
			early, late, grown := g.trend(series[name])
			s.say("%s: %.1f early, %.1f at the end", name, early, late)
			if grown {
				s.report.object(history.Violation{Rule: flat, Detail: fmt.Sprintf("%s has grown from %.1f to %.1f", name, early, late)})
			}
		}
	}
}

// trend compares the medians of the second and the last sixth of the samples. Collections and
// compactions make single ones jump.
func (g gauge) trend(samples []float64) (early, late float64, grown bool) {
	sixth := max(len(samples)/6, 1)
	median := func(part []float64) float64 { return slices.Sorted(slices.Values(part))[len(part)/2] }
	early, late = median(samples[sixth:2*sixth]), median(samples[len(samples)-sixth:])
	return early, late, late > early*1.1+g.slack
}

// sample reads each gauge.
func (s *stage) sample(n *nodeproc.Node) (values []float64) {
	var names []string
	for _, g := range gauges[:len(gauges)-1] {
		names = append(names, g.metric)
	}
	s.await("the metrics of "+n.Name(), func() (err error) {
		values, err = s.metrics(n, names...)
		return err
	})
	values = append(values, sizeOf(n.DataDir()))
	for i, g := range gauges {
		values[i] /= g.unit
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
