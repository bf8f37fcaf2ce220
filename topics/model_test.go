package topics

import (
	"cmp"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/millis"
	"github.com/geminga-mq/geminga/internal/session"
)

// The model judges what a topic says by what its disk holds.
type model struct {
	*rig
	// ids holds the id of every entry that was ever stored, by position.
	ids       []entry.ID
	lastEpoch *Epoch
	deleted   bool
	promises
}

// promises are what one life of the topic owes its clients.
type promises struct {
	open     map[session.Session]*client
	requests map[kit.PID]bool // unanswered
	watched  map[kit.PID]bool
	rest     *Resting
}

type client struct {
	Attach   // zero for a consumer
	attached bool
	sent     [][]Send // without a receipt
	lastID   entry.ID
}

func (m *model) begin() {
	m.promises = promises{open: map[session.Session]*client{}, requests: map[kit.PID]bool{}, watched: map[kit.PID]bool{}}
	m.start()
}

func (m *model) observe(observed any) {
	switch e := observed.(type) {
	case commit:
		m.stored(e)
	case send:
		m.told(e.To, e.Message)
	case forward:
		m.forwarded(e)
	case watch:
		m.watched[e.conn] = true
	case unwatch:
		delete(m.watched, e.conn)
	case startActors:
		sub := e.subscription
		require.Equal(m.t, sub.durable, m.replayed().stored[sub.id] != nil, "a cursor starts before its subscription is stored")
	case remember:
		require.Less(m.t, int(e.entries[len(e.entries)-1].Position), len(m.ids))
	case sought:
		// The topic may have given up on the seek already.
		delete(m.requests, e.seeker)
	case search:
		require.LessOrEqual(m.t, int(e.end), len(m.ids))
		m.answered(e.replyTo)
	case fetch:
		require.Less(m.t, int(e.position), len(m.ids))
		m.answered(e.replyTo)
	case describe:
		require.LessOrEqual(m.t, int(e.stats.Added), len(m.ids))
		m.answered(e.replyTo)
	case forget:
		require.True(m.t, m.replayed().deleted, "forgotten with no tombstone")
		m.deleted = true
		m.answered(e.replyTo)
	case halt:
		require.NotNil(m.t, m.rest)
		require.Equal(m.t, millis.Time(m.rest.Until), m.disk.due)
		m.answered(e.replyTo)
	}
}

func (m *model) stored(c commit) {
	s := m.replayed()
	require.Equal(m.t, c.snapshot, s.snapshot(), "replay differs from the live state")
	require.Len(m.t, m.disk.entries, int(s.index.End))
	require.Equal(m.t, s.index.First(), m.disk.first)
	for _, e := range c.stored.Entries {
		require.Len(m.t, m.ids, int(e.Position))
		id := s.index.ID(e.Position)
		require.True(m.t, len(m.ids) == 0 || before(m.ids[len(m.ids)-1], id), "id %s does not grow", id)
		m.ids = append(m.ids, id)
	}
	for _, e := range m.disk.entries[m.disk.first:] {
		require.Equal(m.t, m.ids[e.Position], s.index.ID(e.Position))
		require.False(m.t, e.DeliverAt != 0 && e.DeliverAt < c.stored.TrimDelaysBefore, "a stored entry loses its delay")
	}
}

func before(a, b entry.ID) bool {
	return cmp.Or(cmp.Compare(a.Ledger, b.Ledger), cmp.Compare(a.Entry, b.Entry)) < 0
}

func (m *model) forwarded(e forward) {
	switch msg := e.message.(type) {
	case dispatchers.Extent:
		require.Len(m.t, m.ids, int(msg.Ledgers.End))
	case dispatchers.Preview:
		require.Len(m.t, m.ids, int(msg.Extent.Ledgers.End))
	case dispatchers.Seek:
		require.LessOrEqual(m.t, int(msg.To), len(m.ids))
	}
}

func (m *model) answered(asker kit.PID) {
	require.True(m.t, asker.IsZero() || m.requests[asker], "%s is answered twice", asker.ID)
	delete(m.requests, asker)
}

func (m *model) told(to kit.PID, msg any) {
	switch msg := msg.(type) {
	case Queued:
		require.Equal(m.t, WaitForExclusive, m.client(to, msg.Session).Access)
	case Attached:
		m.attached(m.client(to, msg.Session), msg)
	case Receipts:
		m.receipts(m.client(to, msg.Session), msg.IDs)
	case session.Ended:
		require.Empty(m.t, m.client(to, msg.Session).sent, "ended before its receipts")
		delete(m.open, session.Session{Conn: to, ID: msg.Session})
	case session.Refused:
		require.False(m.t, m.client(to, msg.Session).attached)
		delete(m.open, session.Session{Conn: to, ID: msg.Session})
	case Resting:
		m.rest = &msg
	case Tail:
		require.True(m.t, msg.ID == entry.Earliest || msg.ID == m.ids[len(m.ids)-1])
		m.answered(to)
	case *fault.Error:
		// Only the dispatcher knows whether it has answered a seek.
		if to.Address != "seek" || m.requests[to] {
			m.answered(to)
		}
	default:
		m.answered(to)
	}
}

func (m *model) client(conn kit.PID, id session.ID) *client {
	c := m.open[session.Session{Conn: conn, ID: id}]
	require.NotNil(m.t, c, "session %d is told something after its end", id)
	return c
}

func (m *model) attached(c *client, msg Attached) {
	for _, other := range m.open {
		require.False(m.t, other.attached && (other.Access != Shared || c.Access != Shared || other.Client.Name == c.Client.Name),
			"session %d attaches beside %d", msg.Session, other.Session.ID)
	}
	c.attached = true
	require.Equal(m.t, c.Access == Shared, msg.Epoch == nil)
	if msg.Epoch != nil {
		require.LessOrEqual(m.t, uint64(*msg.Epoch), *m.replayed().epoch, "the epoch is not durable")
		require.True(m.t, m.lastEpoch == nil || *msg.Epoch > *m.lastEpoch || c.Epoch != nil && *msg.Epoch == *m.lastEpoch)
		m.lastEpoch = msg.Epoch
	}
}

// receipts relies on Data, which names an entry's producer and sequence number.
func (m *model) receipts(c *client, ids []entry.ID) {
	require.NotEmpty(m.t, c.sent)
	require.Len(m.t, ids, len(c.sent[0]))
	for i, s := range c.sent[0] {
		if ids[i] == entry.Earliest {
			require.True(m.t, m.settings.Deduplication && slices.ContainsFunc(m.disk.entries, func(e entry.Entry) bool {
				return string(e.Data[:1]) == c.Client.Name && int64(e.Data[1]) >= s.Sequence
			}), "a duplicate of nothing that is stored")
			continue
		}
		p := slices.Index(m.ids, ids[i])
		require.NotEqual(m.t, -1, p, "a receipt for what is not stored")
		require.Equal(m.t, s.Data, m.disk.entries[p].Data)
		require.True(m.t, before(c.lastID, ids[i]), "receipts out of order")
		c.lastID = ids[i]
	}
	c.sent = c.sent[1:]
}
