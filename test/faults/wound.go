package main

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/geminga-mq/geminga/test/nodeproc"
)

// How damage ends.
const (
	// healed: the node has said that it is damaged, and the cluster is whole without help.
	healed = "healed"
	// refused: the node would not start, has said why, and was wiped.
	refused = "refused"
	// discarded: the node has deleted the file without a word of damage.
	discarded = "discarded unread"
	// latent: the file was still there, unnoticed, when the node was next damaged or wiped, or the run ended.
	latent = "unnoticed"
)

var (
	speaksOfDamage = regexp.MustCompile(`(?i)damage|corrupt|checksum`)
	complaint      = regexp.MustCompile(`"level":"(WARN|ERROR)"|^[^{]`)
)

// A wound is damage that a disk may still hold. While there is one, no other node is damaged or wiped.
type wound struct {
	lesion
	node   *nodeproc.Node
	file   os.FileInfo
	moment string
	// read is how far the node's log has been searched for a word of damage.
	read    int
	noticed bool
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
}

func damage(classes []class, h harm) func(*stage, step, *nodeproc.Node) {
	return func(s *stage, step step, victim *nodeproc.Node) {
		if s.wound != nil && !s.wound.gone() {
			victim = s.wound.node
		}
		var deck []moment
		for _, m := range moments {
			deck = append(deck, slices.Repeat([]moment{m}, m.weight)...)
		}
		m := deck[step.random.IntN(len(deck))]
		m.play(s, victim, func() {
			s.closeWound("")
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
	if w == nil || w.noticed {
		return
	}
	for line := range strings.Lines(w.node.LogSince(w.read)) {
		if !strings.HasSuffix(line, "\n") {
			return
		}
		if w.read += len(line); complaint.MatchString(line) && speaksOfDamage.MatchString(line) {
			s.say("%s has noticed: %s", w.node.Name(), strings.TrimSpace(line))
			w.noticed = true
			return
		}
	}
}

// closeWound counts how the last damage has ended. An empty end is worked out.
func (s *stage) closeWound(end string) {
	s.examineWound()
	w := s.wound
	switch {
	case w == nil:
		return
	case w.noticed:
		end = cmp.Or(end, healed)
	case w.gone():
		end = cmp.Or(end, discarded)
	default:
		end = cmp.Or(end, latent)
	}
	s.say("the damage to %s has ended as %s", w.node.Name(), end)
	s.report.count(damageTable, w.class+": "+end, 1)
	s.report.count(momentsTable, w.moment+": "+end, 1)
	s.wound = nil
}
