package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/geminga-mq/geminga/test/nodeproc"
	"github.com/geminga-mq/geminga/test/sandbox"
)

// A kind is a way to fail.
type kind struct {
	name string
	// strike returns once the fault has been seen to take effect, has lasted, and is over.
	strike func(s *stage, step step, victim *nodeproc.Node)
	// spoils is set if the victim loses data.
	spoils bool
}

func (k kind) String() string { return k.name }

var kinds = []kind{
	{name: "kill", strike: (*stage).kill},
	{name: "kill-all", strike: (*stage).killAll},
	{name: "pause", strike: (*stage).pause},
	{name: "partition", strike: (*stage).partition},
	{name: "one-way", strike: (*stage).oneWay},
	{name: "bridge", strike: (*stage).bridge},
	{name: "full-disk", strike: (*stage).fillDisk},
	{name: "wipe", strike: (*stage).wipe, spoils: true},
	{name: "flip-journal", strike: damage(journalFiles, flip), spoils: true},
	{name: "truncate-journal", strike: damage(journalFiles, truncate), spoils: true},
	{name: "flip-logs", strike: damage(logFiles, flip), spoils: true},
	{name: "truncate-logs", strike: damage(logFiles, truncate), spoils: true},
}

// kill is followed by a start that may come before the others have missed the node.
func (s *stage) kill(step step, victim *nodeproc.Node) {
	s.say("kill -9 %s", victim.Name())
	s.end(victim, (*nodeproc.Node).Kill)
	s.linger(2 * step.hold)
	s.startAll()
}

func (s *stage) killAll(step step, _ *nodeproc.Node) {
	s.cutPower()
	s.linger(step.hold / 4)
	s.startAll()
}

// cutPower leaves no node the time to hear of another's death.
func (s *stage) cutPower() {
	s.say("kill -9 all")
	for _, n := range s.Nodes {
		if n.Running() {
			_ = n.Pause() // One that has just exited is found below.
		}
	}
	for _, n := range s.Nodes {
		if n.Running() {
			s.end(n, (*nodeproc.Node).Kill)
		}
	}
}

func (s *stage) pause(step step, victim *nodeproc.Node) {
	s.say("pause %s", victim.Name())
	must(victim.Pause())
	s.awaitSilence(from([]*nodeproc.Node{victim}, s.others(victim)))
	s.linger(2 * step.hold)
	must(victim.Resume())
}

// cut drops the packets on some links, and none between a node and the clients.
func (s *stage) cut(links []link, meanwhile func()) {
	must(drop("add", links))
	defer func() { must(drop("delete", links)) }()
	s.awaitSilence(links)
	meanwhile()
}

func (s *stage) cutFor(hold time.Duration, links []link) { s.cut(links, func() { s.linger(hold) }) }

func (s *stage) partition(step step, victim *nodeproc.Node) {
	s.say("cut %s off", victim.Name())
	s.cutFor(2*step.hold, between([]*nodeproc.Node{victim}, s.others(victim)))
}

func (s *stage) oneWay(step step, victim *nodeproc.Node) {
	links, way := from([]*nodeproc.Node{victim}, s.others(victim)), "from"
	if step.random.IntN(2) == 0 {
		links, way = from(s.others(victim), []*nodeproc.Node{victim}), "to"
	}
	s.say("drop all that goes %s %s", way, victim.Name())
	s.cutFor(2*step.hold, links)
}

// bridge leaves one node that hears both sides.
func (s *stage) bridge(step step, victim *nodeproc.Node) {
	middle := s.others(victim)[step.random.IntN(len(s.Nodes)-1)]
	s.say("leave %s only %s", victim.Name(), middle.Name())
	s.cutFor(2*step.hold, between([]*nodeproc.Node{victim}, s.others(victim, middle)))
}

var speaksOfNoRoom = regexp.MustCompile(`the disk is full|no space left`)

func ballastOf(n *nodeproc.Node) string { return filepath.Join(n.DataDir(), "ballast") }

// fillDisk is another writer, which takes whatever the node frees.
func (s *stage) fillDisk(step step, victim *nodeproc.Node) {
	s.say("fill the disk of %s", victim.Name())
	s.starved = victim
	var end time.Time
	before := victim.LogSize()
	s.await(victim.Name()+" to find its disk full", func() error {
		must(sandbox.Fill(ballastOf(victim)))
		if end.IsZero() && speaksOfNoRoom.MatchString(victim.LogSince(before)) {
			end = time.Now().Add(step.hold)
		}
		if end.IsZero() || time.Now().Before(end) {
			return errors.New("it has not said so")
		}
		return nil
	})
	must(os.Remove(ballastOf(victim)))
	s.awaitWhole()
	s.starved = nil
}

func (s *stage) wipe(step step, victim *nodeproc.Node) {
	s.say("kill -9 %s, and wipe its disk", victim.Name())
	s.end(victim, (*nodeproc.Node).Kill)
	must(victim.Wipe())
	if left, err := os.ReadDir(victim.DataDir()); err != nil || len(left) > 0 {
		must(errors.Join(err, fmt.Errorf("the wipe has left %v", left)))
	}
	s.linger(step.hold)
	s.startAll()
}
