package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
)

// excerptLines is how much of an output or a log a failure shows.
const excerptLines = 60

// A report prints results as they arrive, from any goroutine.
type report struct {
	out     io.Writer
	verbose bool

	mu     sync.Mutex
	passed int
	failed []string
}

func (r *report) add(t test, res result) {
	r.mu.Lock()
	defer r.mu.Unlock()

	if res.Failure == "" {
		r.passed++
		fmt.Fprintf(r.out, "ok   %s (%.1fs)\n", t.name, res.Elapsed.Seconds())
	} else {
		r.failed = append(r.failed, t.name)
		fmt.Fprintf(r.out, "FAIL %s (%.1fs): %s\n", t.name, res.Elapsed.Seconds(), res.Failure)
	}
	switch {
	case r.verbose:
		r.quote("the test's output", res.Output)
		r.quote("the node's log", res.NodeLog)
	case res.Failure != "":
		r.quote("the test's output", excerpt(res.Output))
		r.quote("the node's log", excerpt(res.NodeLog))
	}
}

func (r *report) quote(title, text string) {
	if text == "" {
		return
	}
	fmt.Fprintf(r.out, "     %s:\n", title)
	for line := range strings.Lines(text) {
		fmt.Fprintf(r.out, "     | %s\n", strings.TrimSuffix(line, "\n"))
	}
}

// excerpt returns the end of text. A goroutine dump would push the cause out of
// sight, so of a panic it returns what came before and how the dump begins.
func excerpt(text string) string {
	const gap = "[-v shows more]\n"
	lines := slices.Collect(strings.Lines(text))
	end := slices.IndexFunc(lines, func(line string) bool {
		return strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ") || strings.HasPrefix(line, "SIGQUIT: ")
	})
	if end < 0 {
		end = len(lines)
	}
	from, to := max(0, end-excerptLines), min(len(lines), end+excerptLines)
	text = strings.Join(lines[from:to], "")
	if from > 0 {
		text = gap + text
	}
	if to < len(lines) {
		text += gap
	}
	return text
}

// finish prints what waits, what failed, and the totals as the last line.
func (r *report) finish(held []test) {
	fmt.Fprintln(r.out)
	counts := map[string]int{}
	for _, t := range held {
		counts[t.group+": "+t.waiting]++
	}
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(r.out, "%3d waiting in %s\n", counts[reason], reason)
	}
	slices.Sort(r.failed)
	for _, name := range r.failed {
		fmt.Fprintf(r.out, "FAIL %s\n", name)
	}
	fmt.Fprintf(r.out, "%d passed, %d failed\n", r.passed, len(r.failed))
}
