package topics

import (
	"maps"
	"slices"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/session"
)

// clients are the topic's sessions by connection. The topic watches each such
// connection, so that a dead one holds nothing. A producer's value is nil.
type clients map[kit.PID]map[session.ID]*subscription

func (t *core) enrol(s session.Session, sub *subscription) {
	if t.clients[s.Conn] == nil {
		t.clients[s.Conn] = map[session.ID]*subscription{}
		t.do(watch{s.Conn})
	}
	t.clients[s.Conn][s.ID] = sub
	t.used(sub)
}

func (t *core) strike(s session.Session) {
	t.lastUsed = t.now
	t.noteUse()
	if delete(t.clients[s.Conn], s.ID); len(t.clients[s.Conn]) == 0 {
		delete(t.clients, s.Conn)
		t.do(unwatch{s.Conn})
	}
}

func (t *core) disconnect(conn kit.PID) {
	// Those that wait go first, so that none is given what another producer of
	// the same dead connection lets go.
	for _, p := range slices.Clone(t.producers.waiting) {
		if p.Session.Conn == conn {
			t.detach(p.Session)
		}
	}
	sessions := maps.Clone(t.clients[conn])
	for _, id := range slices.Sorted(maps.Keys(sessions)) {
		s := session.Session{Conn: conn, ID: id}
		if sub := sessions[id]; sub == nil {
			t.detach(s)
		} else {
			// Behind the Join, which may still wait for its write.
			t.then(func() { t.do(forward{sub.id, dispatchers.Leave{Session: s}}) })
			// A reader that is back before the dispatcher's Left must start where it asks to.
			if !sub.durable {
				t.left(dispatchers.Left{Subscription: sub.id, Session: s})
				t.confirm(s.End())
			}
		}
	}
}
