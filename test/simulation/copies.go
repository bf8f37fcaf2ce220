package simulation

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/persistence"
	"github.com/geminga-mq/geminga/test/simulation/lockstep"
)

// A place is a record of a bundle's log.
type place struct {
	bundle   uint32
	sequence uint64
}

// A sighting is the first copy that was seen at a place.
type sighting struct {
	node   string
	digest string
}

func (l *life) marks() []persistence.Mark {
	whole, _, err := l.store.Copies()
	if err != nil {
		l.world.fail("node %s cannot list its copies: %v", l.name, err)
	}
	return whole
}

// logOf returns the bundle's log, or nil unless that has records. Its rivals have none.
func (w *world) logOf(b names.Bundle) *log {
	part := "_catalog"
	if b != catalog.Bundle {
		part = fmt.Sprintf("_%d_", b.Number)
	}
	for name, l := range w.logs {
		if strings.Contains(name, part) && l.end() > 0 {
			return l
		}
	}
	return nil
}

func (w *world) audit() {
	for _, l := range w.running() {
		l.audit()
	}
}

// audit checks that each copy equals all others at its mark, and can follow its log.
func (l *life) audit() {
	lockstep.Alone(func() {
		for _, mark := range l.marks() {
			l.compare(mark)
			l.checkTrim(mark)
		}
	})
}

func (l *life) compare(mark persistence.Mark) {
	w, digest, snapshot := l.world, sha256.New(), l.store.Snapshot(mark.Bundle)
	defer snapshot.Close()
	for more := true; more; {
		stored, page, next, err := snapshot.NextPage()
		if more = next && err == nil; err != nil {
			w.fail("node %s cannot read its copy of bundle %d: %v", l.name, mark.Bundle.Number, err)
		}
		digest.Write(stored)
		digest.Write(page)
	}
	at, mine := place{mark.Bundle.Number, mark.Sequence}, sighting{l.name, string(digest.Sum(nil))}
	first, seen := w.copies[at]
	switch {
	case !seen:
		w.copies[at] = mine
	case first.digest != mine.digest:
		w.fail("unequal copies: nodes %s and %s differ at record %d of bundle %d", first.node, l.name, at.sequence, at.bundle)
	case first.node != l.name:
		w.happened(copiesCompared)
	}
}

func (l *life) checkTrim(mark persistence.Mark) {
	id, _ := l.store.Membership()
	log := l.world.logOf(mark.Bundle)
	if log == nil || log.trimmed <= mark.Sequence {
		return
	}
	if log.keepers == nil || slices.ContainsFunc(log.keepers, func(k *records.Keeper) bool { return k.Node == id && k.Since <= mark.Sequence }) {
		l.world.fail("early trim: keeper %s has bundle %d through record %d, and its log is trimmed through %d", l.name, mark.Bundle.Number, mark.Sequence, log.trimmed)
	}
}

func (l *life) checkRecovery() {
	l.audit()
	if slices.ContainsFunc(l.marks(), func(m persistence.Mark) bool { return m.Sequence < l.applied[m.Bundle.Number] }) {
		l.world.happened(unsyncedLost)
	}
}

// spare reports whether each of the process's copies has two more that are ready.
func (w *world) spare(l *life) bool {
	return !slices.ContainsFunc(l.marks(), func(m persistence.Mark) bool {
		return len(slices.DeleteFunc(m.Keepers, func(k persistence.Keeper) bool { return !k.Ready })) < replicas
	})
}

// atRest returns nil once all nodes serve, no split is under way, and each bundle in
// use has an owner and just the copies that it should, all at the end of its log.
func (w *world) atRest() error {
	if err := w.serving(); err != nil {
		return err
	}
	m := w.nodes[0].life.member
	view := m.Catalog().View()
	if parents := view.Splitting(); len(parents) > 0 {
		return fmt.Errorf("bundle %d is being split", parents[0].Number)
	}
	for _, b := range m.Status().Bundles {
		if b.Owner == "" || len(b.Keepers) != replicas || len(b.Joining) > 0 {
			return fmt.Errorf("bundle %s has the owner %q, the keepers %v and the joiners %v", b.Range, b.Owner, b.Keepers, b.Joining)
		}
	}
	copies := map[names.Bundle]int{}
	for _, l := range w.running() {
		for _, mark := range l.marks() {
			if log := w.logOf(mark.Bundle); log == nil || mark.Sequence != log.end() || mark.Bundle != catalog.Bundle && !view.Lists(mark.Bundle) {
				return fmt.Errorf("node %s has bundle %d at record %d", l.name, mark.Bundle.Number, mark.Sequence)
			}
			copies[mark.Bundle]++
		}
	}
	if copies[catalog.Bundle] != len(w.nodes) {
		return fmt.Errorf("the catalog has %d copies", copies[catalog.Bundle])
	}
	for _, log := range view.Logs() {
		if view.Lists(log.Bundle) && copies[log.Bundle] != replicas {
			return fmt.Errorf("bundle %d has %d copies", log.Bundle.Number, copies[log.Bundle])
		}
	}
	return nil
}
