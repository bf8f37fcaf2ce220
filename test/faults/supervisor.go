package main

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/geminga-mq/geminga/test/nodeproc"
)

// maxFailedStarts is how often in a row a damaged node may exit before it serves.
const maxFailedStarts = 3

// supervise does what systemd and an operator would: it starts a node that has exited,
// and wipes one that refuses its data. Only damage or a full disk excuses an exit.
func (s *stage) supervise() {
	s.examineWound()
	for _, n := range s.Nodes {
		if exit, ok := n.Exited(); ok {
			s.exited(n, exit)
			must(n.Spawn())
		}
	}
}

func (s *stage) exited(n *nodeproc.Node, exit nodeproc.Exit) {
	words := lastWords(exit.Log)
	s.say("%s has exited (%v): %s", n.Name(), exit.State, words)
	if s.failedStarts[n]++; exit.Served {
		s.failedStarts[n] = 0
	}
	switch wounded := s.wound != nil && s.wound.node == n; {
	case n == s.starved && speaksOfNoRoom.MatchString(exit.Log):
		s.failedStarts[n] = 0
		s.report.count(changesTable, "exits on a full disk", 1)
	case !wounded:
		must(fmt.Errorf("%s has exited (%v) with no damage, and no word of a full disk: %s", n.Name(), exit.State, words))
	case s.failedStarts[n] < maxFailedStarts:
		s.report.count(changesTable, "exits after damage", 1)
	case !speaksOfDamage.MatchString(words) || strings.HasPrefix(words, "panic: "):
		must(fmt.Errorf("%s does not start, and gives no clear word of damage: %s", n.Name(), words))
	default:
		s.failedStarts[n] = 0
		s.closeWound(refused)
		must(n.Wipe())
	}
}

// lastWords returns the line that says why a node has ended.
func lastWords(log string) (words string) {
	for line := range strings.Lines(log) {
		words = strings.TrimSpace(line)
		if strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ") {
			break
		}
	}
	return words
}

var speaksOfABug = regexp.MustCompile(`^runtime error: |^interface conversion: | was read in place of `)

// countErrors counts a log's errors by their messages. A node's own supervisors hide a
// panic from the clients, so it returns an error for one that only a bug can cause.
func (r *report) countErrors(log string) (err error) {
	for line := range strings.Lines(log) {
		var record struct{ Msg, Cause string }
		if !strings.Contains(line, `"level":"ERROR"`) || json.Unmarshal([]byte(line), &record) != nil {
			continue
		}
		r.count(errorsTable, record.Msg, 1)
		if err == nil && speaksOfABug.MatchString(record.Cause) {
			err = fmt.Errorf("a node has hidden a panic: %s", line)
		}
	}
	return err
}

// end stops a node by the given means, and leaves it down.
func (s *stage) end(n *nodeproc.Node, how func(*nodeproc.Node) error) {
	if exit, ok := n.Exited(); ok {
		s.exited(n, exit)
		return
	}
	must(how(n))
}

// startAll starts the nodes that are down, and does not wait for them.
func (s *stage) startAll() {
	for _, n := range s.Nodes {
		if !n.Running() {
			must(n.Spawn())
		}
	}
}
