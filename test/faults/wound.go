package main

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/geminga-mq/geminga/test/nodeproc"
)

// How damage ends. In each case the node goes on to serve, and the checker judges what it serves.
const (
	// healed: the node has said that it is damaged, and has become whole without help.
	healed = "noticed and healed"
	// refused: the node would not start, has said why, and was wiped.
	refused = "refused"
	// leftToRaft: no other node could vouch for JetStream's files, so they were used.
	leftToRaft = "left to Raft"
	// discarded: the node has deleted the file without a word of damage.
	discarded = "discarded"
	// harmless: the file is still there after a start and a scrub.
	harmless = "harmless"
)

var (
	speaksOfDamage = regexp.MustCompile(`(?i)damage|corrupt|checksum`)
	usesAsTheyAre  = regexp.MustCompile(`replicas are used as they are`)
	complaint      = regexp.MustCompile(`"level":"(WARN|ERROR)"|^[^{]`)
)

// A wound is damage that a disk may still hold. It stays through other faults, but is settled
// before a disk is next damaged or wiped.
type wound struct {
	lesion
	node   *nodeproc.Node
	file   os.FileInfo
	moment string
	// read is how far the node's log has been searched for a word of damage.
	read int
	// end is what the node has said of it, if anything.
	end string
}

// A moment is a state of the cluster in which damage is done. It calls harm.
type moment struct {
	name   string
	weight int
	play   func(s *stage, victim *nodeproc.Node, harm func())
}

var moments = []moment{
	{"killed", 3, func(s *stage, victim *nodeproc.Node, harm func()) {
		s.end(victim, (*nodeproc.Node).Kill)
		harm()
	}},
	{"stopped", 3, func(s *stage, victim *nodeproc.Node, harm func()) {
		s.end(victim, (*nodeproc.Node).Stop)
		harm()
	}},
	{"running", 2, func(s *stage, _ *nodeproc.Node, harm func()) {
		harm()
		s.linger(2 * time.Second)
	}},
	{"all killed", 2, func(s *stage, _ *nodeproc.Node, harm func()) {
		s.cutPower()
		harm()
	}},
	// The last confirmed writes are then only with the victim and one other node, and the two that lack them are a majority.
	{"all killed, one behind", 2, func(s *stage, victim *nodeproc.Node, harm func()) {
		behind := s.others(victim)[:1]
		s.say("cut %s off", behind[0].Name())
		s.cut(between(behind, s.others(behind...)), func() {
			s.awaitConfirmed()
			s.cutPower()
		})
		harm()
	}},
}

func damage(classes []class, h harm) func(*stage, step, *nodeproc.Node) {
	return func(s *stage, step step, victim *nodeproc.Node) {
		var deck []moment
		for _, m := range moments {
			deck = append(deck, slices.Repeat([]moment{m}, m.weight)...)
		}
		m := deck[step.random.IntN(len(deck))]
		m.play(s, victim, func() {
			l, err := spoil(victim.DataDir(), classes, h, step.random)
			must(err)
			s.say("%s of %s (%s): %s", l.class, victim.Name(), m.name, l.account)
			s.wound = &wound{lesion: l, node: victim, moment: m.name, read: victim.LogSize()}
			s.wound.file, _ = os.Stat(l.path) // A node that runs may have deleted it.
			if !victim.Running() {
				kept := filepath.Join(s.dir, "last-damaged")
				must(errors.Join(os.RemoveAll(kept), os.CopyFS(kept, os.DirFS(victim.DataDir()))))
			}
		})
		s.startAll()
	}
}

func (w *wound) gone() bool {
	file, err := os.Stat(w.path)
	return err != nil || w.file == nil || !os.SameFile(file, w.file)
}

// examineWound reads what the damaged node has logged since the last time.
func (s *stage) examineWound() {
	w := s.wound
	if w == nil || w.end == healed {
		return
	}
	for line := range strings.Lines(w.node.LogSince(w.read)) {
		if !strings.HasSuffix(line, "\n") {
			return
		}
		w.read += len(line)
		if usesAsTheyAre.MatchString(line) {
			if w.inLogs() && !w.gone() {
				w.end = leftToRaft
			}
		} else if complaint.MatchString(line) && speaksOfDamage.MatchString(line) {
			s.say("%s has noticed: %s", w.node.Name(), strings.TrimSpace(line))
			w.end = healed
			return
		}
	}
}

func (w *wound) inLogs() bool {
	return strings.HasPrefix(w.path, filepath.Join(w.node.DataDir(), "logs"))
}

// checkHealed returns an error while a node that has found its journal damaged has yet to replace it.
func (s *stage) checkHealed() error {
	if s.wound == nil {
		return nil
	}
	values, err := s.metrics(s.wound.node, "geminga_journal_damaged", "geminga_journal_set_aside")
	if err == nil && slices.Max(values) > 0 {
		err = errors.New(s.wound.node.Name() + " still has a damaged journal")
	}
	return err
}

// settleWound has a node look at a damaged file that it has neither missed nor deleted.
func (s *stage) settleWound() {
	if w := s.wound; w != nil && w.end != healed && !w.gone() {
		s.say("restart %s, which still has the damaged file", w.node.Name())
		s.end(w.node, (*nodeproc.Node).Stop)
		s.startAll()
		s.awaitWhole()
		var before []float64
		s.await("the end of the scrub", func() error {
			s.linger(time.Second)
			scrubbed, err := s.metrics(w.node, "geminga_journal_scrubbed_bytes_total")
			if err == nil && !slices.Equal(scrubbed, before) {
				err = errors.New("it goes on")
			}
			before = scrubbed
			return err
		})
		s.awaitWhole()
	}
	switch w := s.wound; {
	case w == nil:
	case w.end != "":
		s.closeWound(w.end)
	case w.gone():
		s.closeWound(discarded)
	default:
		s.closeWound(harmless)
	}
}

func (s *stage) closeWound(end string) {
	w := s.wound
	s.say("the damage to %s has ended: %s", w.node.Name(), end)
	s.report.count(damageTable, w.class+": "+end, 1)
	s.report.count(momentsTable, w.moment+": "+end, 1)
	s.wound = nil
}
