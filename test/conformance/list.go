package main

import (
	_ "embed"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"
)

var (
	//go:embed tests.txt
	testsFile string
	//go:embed waiting.txt
	waitingFile string
)

// coreGroup holds the tests that every build must pass.
const coreGroup = "core"

// A test is one top-level test function of the client.
type test struct {
	group   string
	pkg     string // directory within the client's module
	name    string
	waiting string // why it does not run by default; empty if it does
}

// timedTests fail on a short delay, and so must have the machine to themselves.
var timedTests = []string{
	"TestBatchMessageFlushing",                       // 100 ms for a receipt
	"TestConsumerReceiveErrAfterClose",               // 200 ms for a goroutine to run
	"TestExpireIncompleteChunks",                     // 100 ms for a timer to fire
	pinnedTest,                                       // A stall lets its goroutine run early.
	"TestMemLimitRejectProducerMessagesWithChunking", // 50 ms by which a sleep may overrun
	"TestNegativeAckPrecisionBitCnt",                 // 1 ms between two deliveries
	"TestWaitForExclusiveProducer",                   // 200 ms to create a topic
}

func (t test) timed() bool { return slices.Contains(timedTests, t.name) }

// parseList joins the texts of tests.txt and waiting.txt.
func parseList(testsText, waitingText string) ([]test, error) {
	var tests []test
	for line, fields := range records(testsText) {
		if len(fields) != 3 {
			return nil, fmt.Errorf("tests.txt:%d: %d fields; write a group, a package and a test", line, len(fields))
		}
		t := test{group: fields[0], pkg: fields[1], name: fields[2]}
		if slices.ContainsFunc(tests, func(u test) bool { return u.pkg == t.pkg && u.name == t.name }) {
			return nil, fmt.Errorf("tests.txt:%d: %s is listed twice; remove one", line, t.name)
		}
		tests = append(tests, t)
	}
	for line, fields := range records(waitingText) {
		if err := markWaiting(tests, fields[0], strings.Join(fields[1:], " ")); err != nil {
			return nil, fmt.Errorf("waiting.txt:%d: %w", line, err)
		}
	}
	return tests, nil
}

func markWaiting(tests []test, subject, reason string) error {
	if reason == "" {
		return fmt.Errorf("%s has no reason; name the feature that it waits for", subject)
	}
	found := false
	for i, t := range tests {
		if t.group != subject && t.name != subject {
			continue
		}
		if t.group == coreGroup {
			return fmt.Errorf("%s is a core test and cannot wait; make it pass", t.name)
		}
		tests[i].waiting, found = reason, true
	}
	if !found {
		return fmt.Errorf("%s is no group or test of tests.txt; correct or remove it", subject)
	}
	return nil
}

// records yields the number and fields of each line that is neither blank nor
// a comment.
func records(text string) iter.Seq2[int, []string] {
	return func(yield func(int, []string) bool) {
		for i, line := range strings.Split(text, "\n") {
			fields := strings.Fields(line)
			if len(fields) > 0 && !strings.HasPrefix(fields[0], "#") && !yield(i+1, fields) {
				return
			}
		}
	}
}

// A selection is the user's choice of tests. Its zero value takes all that do
// not wait.
type selection struct {
	pattern *regexp.Regexp
	groups  []string
	waiting bool
}

// split returns the chosen tests, and those that match but wait.
func (s selection) split(tests []test) (chosen, held []test, err error) {
	for _, group := range s.groups {
		if !slices.ContainsFunc(tests, func(t test) bool { return t.group == group }) {
			return nil, nil, fmt.Errorf("-group %s: no such group; see tests.txt", group)
		}
	}
	for _, t := range tests {
		switch {
		case s.pattern != nil && !s.pattern.MatchString(t.name):
		case len(s.groups) > 0 && !slices.Contains(s.groups, t.group):
		case t.waiting != "" && !s.waiting:
			held = append(held, t)
		default:
			chosen = append(chosen, t)
		}
	}
	if len(chosen) == 0 {
		return nil, nil, fmt.Errorf("no test to run: %d match but wait; widen -run or -group, or add -waiting", len(held))
	}
	return chosen, held, nil
}
