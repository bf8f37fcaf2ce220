package main

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
)

// A series is one system's samples, by round.
type series struct {
	name    string
	samples []sample
}

// figures are the rows of the table.
var figures = []struct {
	title    string
	decimals int
	value    func(sample) float64
}{
	{"ready, ms", 0, func(s sample) float64 { return s.ready.Seconds() * 1e3 }},
	{"idle memory, MB", 1, func(s sample) float64 { return float64(s.idleBytes) / 1e6 }},
	{"rate, messages/s", 0, func(s sample) float64 { return s.rate }},
	{"server CPU, s per million", 1, func(s sample) float64 { return s.cpuPerMessage * 1e6 }},
}

// writeTable prints a column for each system, then the ratio of the first to
// each other one. A ratio is taken within each round, so that a slow minute of
// the machine weighs on both of its sides.
func writeTable(out io.Writer, all []series) error {
	w := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	first, peers := all[0], all[1:]

	fmt.Fprintf(w, "\nmedian (min–max) of %d", len(first.samples))
	for _, s := range all {
		fmt.Fprintf(w, "\t%s", s.name)
	}
	for _, peer := range peers {
		fmt.Fprintf(w, "\t%s / %s", first.name, peer.name)
	}
	for _, f := range figures {
		fmt.Fprintf(w, "\n%s", f.title)
		for _, s := range all {
			fmt.Fprintf(w, "\t%s", spread(s.values(f.value), f.decimals))
		}
		for _, peer := range peers {
			ratios := first.values(f.value)
			for round, value := range peer.values(f.value) {
				ratios[round] /= value
			}
			fmt.Fprintf(w, "\t%s", spread(ratios, 2))
		}
	}
	fmt.Fprintln(w)
	return w.Flush()
}

func (s series) values(value func(sample) float64) []float64 {
	values := make([]float64, len(s.samples))
	for i, sample := range s.samples {
		values[i] = value(sample)
	}
	return values
}

// spread formats values as "median (min–max)".
func spread(values []float64, decimals int) string {
	sorted := slices.Sorted(slices.Values(values))
	last := len(sorted) - 1
	median := (sorted[last/2] + sorted[(last+1)/2]) / 2
	return fmt.Sprintf("%.*f (%.*f–%.*f)", decimals, median, decimals, sorted[0], decimals, sorted[last])
}
