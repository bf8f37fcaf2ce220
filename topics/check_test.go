package topics

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/geminga-mq/geminga/internal/session"
)

// check returns an invariant that does not hold, if there is one.
func (t *core) check() error {
	return cmp.Or(t.checkLedgers(), t.producers.check(), t.checkSubscriptions(), t.checkClients(), t.checkMarks())
}

func (t *core) checkLedgers() error {
	starts := t.index.Starts
	switch {
	case len(starts) != len(t.ledgers):
		return errors.New("ledgers and their starts differ in number")
	case t.durable.Ledgers.End > t.index.End || t.durable.Ledgers.First() > t.index.First():
		return errors.New("the durable view is ahead of the state")
	case t.index.First() > t.durable.Ledgers.End:
		return errors.New("an entry is trimmed before it is durable")
	}
	for i, start := range starts {
		switch entries := int64(t.index.EndOf(i)) - int64(start.First); {
		case entries < 1 || entries > t.LedgerEntries:
			return fmt.Errorf("ledger %d has %d entries", start.Ledger, entries)
		case i > 0 && start.Ledger <= starts[i-1].Ledger || start.Ledger <= t.index.Trimmed.Ledger:
			return fmt.Errorf("ledger %d is out of order", start.Ledger)
		case !t.ledgers[i].closed && (i+1 < len(starts) || entries == t.LedgerEntries || t.ledgers[i].size >= t.LedgerSize):
			return fmt.Errorf("ledger %d is still open", start.Ledger)
		}
	}
	return nil
}

func (ps *producers) check() error {
	switch n := len(ps.attached); {
	case len(ps.bySession) != n || len(ps.byName) != n:
		return errors.New("the indexes of producers differ in size")
	case n == 0 && len(ps.waiting) > 0:
		return errors.New("a producer waits for no one")
	}
	for _, p := range ps.attached {
		switch {
		case ps.bySession[p.Session] != p || ps.byName[p.Client.Name] != p:
			return fmt.Errorf("producer %q is not indexed", p.Client.Name)
		case p.Access != Shared && len(ps.attached) > 1:
			return fmt.Errorf("exclusive producer %q has company", p.Client.Name)
		}
	}
	return nil
}

func (t *core) checkSubscriptions() error {
	ss := &t.subscriptions
	durable, consumers := 0, 0
	for _, sub := range ss.list {
		switch {
		case !ss.has(sub) || ss.byName[sub.name] != sub:
			return fmt.Errorf("subscription %q is not indexed", sub.name)
		case sub.durable != (t.stored[sub.id] != nil):
			return fmt.Errorf("subscription %q is durable or stored, and not both", sub.name)
		case sub.down && len(sub.sessions)+len(sub.seekers) > 0:
			return fmt.Errorf("subscription %q is down, and someone waits for it", sub.name)
		case sub.durable:
			durable++
		}
		consumers += len(sub.sessions)
	}
	if !t.deleted && durable != len(t.stored) || consumers != ss.consumers || len(ss.byID) != len(ss.list) || len(ss.byName) != len(ss.list) {
		return errors.New("the counts of subscriptions and consumers disagree")
	}
	return nil
}

func (t *core) checkClients() error {
	producers := slices.Concat(t.producers.attached, t.producers.waiting)
	enrolled := 0
	for conn, sessions := range t.clients {
		if len(sessions) == 0 {
			return fmt.Errorf("connection %s is kept with no session", conn.ID)
		}
		for id, sub := range sessions {
			s := session.Session{Conn: conn, ID: id}
			produces := slices.ContainsFunc(producers, func(p *producer) bool { return p.Session == s })
			if produces != (sub == nil) || sub != nil && !slices.Contains(sub.sessions, s) {
				return fmt.Errorf("session %v has no role", s)
			}
			enrolled++
		}
	}
	if enrolled != len(producers)+t.subscriptions.consumers {
		return errors.New("a session is not enrolled")
	}
	return nil
}

func (t *core) checkMarks() error {
	if oldest := t.findOldestMark(); oldest != 0 && (t.oldestMark == 0 || t.oldestMark > oldest) {
		return errors.New("a mark would expire late")
	}
	return nil
}
