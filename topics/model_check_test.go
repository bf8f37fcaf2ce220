package topics

import (
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/entry"
)

// checkRunning holds after every step of a topic that runs.
func (m *model) checkRunning() {
	require.NoError(m.t, m.core.check())
	for id, p := range m.pairs {
		if !m.core.subscriptions.has(p.sub) {
			continue
		}
		needed := min(p.floor, m.disk.floor(id, p.floor))
		for _, record := range p.records {
			needed = min(needed, record.Floor)
		}
		for _, msg := range p.inbox {
			if seek, ok := msg.(dispatchers.Seek); ok {
				needed = min(needed, seek.To)
			}
		}
		require.LessOrEqual(m.t, m.core.index.First(), needed, "trimmed what %q needs", p.sub.name)
	}
}

// checkFlushed holds once the actor has performed all effects.
func (m *model) checkFlushed() {
	require.Len(m.t, m.watched, len(m.core.clients))
	at := m.core.wakeAt()
	require.True(m.t, at.IsZero() || at.After(m.now), "the alarm would ring without end")
}

// checkStopped holds after a crash, and when the topic rests.
func (m *model) checkStopped() {
	s := m.replayed()
	needed := s.index.End
	for id, sub := range s.stored {
		needed = min(needed, m.disk.floor(id, entry.Position(sub.Start)))
	}
	require.LessOrEqual(m.t, m.disk.first, needed, "trimmed what a stored cursor needs")
	if s.deleted || s.open() != nil || len(s.marks) > 0 || len(s.ledgers) > 0 && s.index.EndOf(0) <= needed {
		require.NotEqual(m.t, time.Time{}, m.disk.due, "work is left, and nothing is due")
	}
}

// checkSettled holds when nothing is on its way.
func (m *model) checkSettled() {
	require.Empty(m.t, m.requests, "requests with no answer")
	for s, c := range m.open {
		require.Contains(m.t, m.core.clients[s.Conn], s.ID, "a session is gone with no ending")
		require.Empty(m.t, c.sent, "sends with no receipt")
	}
	for _, sub := range m.core.subscriptions.list {
		p := m.pairs[sub.id]
		require.ElementsMatch(m.t, sub.sessions, p.consumers)
		require.True(m.t, p.crashed || sub.hold == p.floor && int(p.end) == len(m.ids), "%q is out of date", sub.name)
	}
}
