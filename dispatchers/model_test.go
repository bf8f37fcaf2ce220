package dispatchers

import (
	"maps"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/cursors"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/session"
)

// A model is what the consumers can know from the messages that they send and
// get. It judges each letter of the core by the package's promises.
type model struct {
	t       require.TestingT
	facts   []*fact // by position
	clients []*client
	// Serials of records: the last that was sent, the last that was answered, and
	// the one that covers all acks, nacks and seeks so far.
	sent, durable, needed uint64
	// owed lists, for each addressee, the serial that each confirmation must wait for.
	owed map[kit.PID][]uint64
}

// A fact is the state of one entry.
type fact struct {
	entry.Header
	left     uint64 // a bit for each unacked message
	nacks    uint32
	holder   *client
	nackedIn uint64 // the serial after which the holder has given it up
}

func (f *fact) all() uint64 { return 1<<f.Messages - 1 }

type client struct {
	Consumer
	permits, inFlight int64
	standby           bool
}

func (m *model) changed() { m.needed = m.sent + 1 }

func (m *model) owe(to kit.PID) { m.owed[to] = append(m.owed[to], m.needed) }

func (m *model) holdings(c *client) (held []entry.Position) {
	for p, f := range m.facts {
		if f.holder == c {
			held = append(held, entry.Position(p))
		}
	}
	return held
}

func (m *model) release(c *client) {
	for _, p := range m.holdings(c) {
		m.facts[p].holder, m.facts[p].nackedIn = nil, 0
	}
}

func (m *model) remove(c *client) {
	m.release(c)
	m.clients = slices.DeleteFunc(m.clients, func(other *client) bool { return other == c })
	m.owe(c.Session.Conn)
}

func (m *model) ack(p entry.Position, left uint64) {
	f := m.facts[p]
	if f.left&left != f.left {
		m.changed()
	}
	if f.left &= left; f.left == 0 {
		f.holder, f.nackedIn = nil, 0
	}
}

func (m *model) nack(c *client, p entry.Position) {
	if f := m.facts[p]; f.holder == c && f.nackedIn == 0 {
		m.changed()
		f.nacks++
		f.nackedIn = m.needed
	}
}

func (m *model) seek(to entry.Position) {
	m.changed()
	for _, c := range slices.Clone(m.clients) {
		m.remove(c)
	}
	for p, f := range m.facts {
		if *f = (fact{Header: f.Header}); p >= int(to) {
			f.left = f.all()
		}
	}
	m.owe(topicPID)
}

func (m *model) recorded(serial uint64) {
	m.durable = serial
	for _, f := range m.facts {
		if f.nackedIn != 0 && f.nackedIn <= serial {
			f.holder, f.nackedIn = nil, 0
		}
	}
}

func (m *model) backlog() (n int64) {
	for _, f := range m.facts {
		if f.left != 0 {
			n++
		}
	}
	return n
}

func (m *model) receive(l kit.Letter, now time.Time) {
	i := slices.IndexFunc(m.clients, func(c *client) bool { return c.Session.Conn == l.To })
	switch msg := l.Message.(type) {
	case cursors.Record:
		m.sent = max(m.sent, msg.Serial)
	case Acked, session.Ended, kit.Done:
		owed := m.owed[l.To]
		require.NotEmpty(m.t, owed, "%T was not asked for", msg)
		require.LessOrEqual(m.t, owed[0], m.durable, "%T came before its change was durable", msg)
		m.owed[l.To] = owed[1:]
		maps.DeleteFunc(m.owed, func(_ kit.PID, owed []uint64) bool { return len(owed) == 0 })
	case ActiveChanged:
		if i >= 0 {
			m.clients[i].standby = !msg.Active
			m.release(m.clients[i])
		}
	case Deliver:
		require.GreaterOrEqual(m.t, i, 0, "a delivery to a consumer that is gone")
		require.EqualValues(m.t, entryCost*len(msg.Deliveries), msg.Bytes)
		for _, d := range msg.Deliveries {
			m.deliver(m.clients[i], d, now)
		}
	}
}

func (m *model) deliver(c *client, d Delivery, now time.Time) {
	p, f := d.ID.Entry, m.facts[d.ID.Entry]
	left := entry.AckSet{f.all()}
	if d.Left != nil {
		left = d.Left
	}
	require.NotZero(m.t, f.left, "entry %d is acked", p)
	require.Equal(m.t, entry.AckSet{f.left}, left, "what is left of entry %d", p)
	require.Nil(m.t, f.holder, "entry %d is with a consumer", p)
	require.Positive(m.t, c.permits, "permits")
	require.Less(m.t, c.inFlight, c.Window, "bytes in flight")
	if c.Mode.Type.Concurrent() {
		require.Equal(m.t, f.nacks, d.Redeliveries, "redeliveries of entry %d", p)
		require.Less(m.t, f.DeliverAt, now.UnixMilli(), "entry %d is not due", p)
	} else {
		require.Zero(m.t, d.Redeliveries)
		for _, other := range m.clients {
			require.Equal(m.t, other != c, other.standby, "just the active consumer is fed")
		}
	}
	m.judgeOrder(c, p)
	f.holder = c
	c.permits -= int64(left.Count())
	c.inFlight += entryCost
}

func (m *model) judgeOrder(c *client, p int64) {
	f := m.facts[p]
	for q, other := range m.facts {
		if other.left == 0 || other.holder == c {
			continue
		}
		earlier := int64(q) < p
		switch {
		case !c.Mode.Type.Concurrent():
			require.False(m.t, earlier, "entry %d overtakes %d", p, q)
		case c.Mode.Type == KeyShared && !c.Mode.OutOfOrder && other.KeyHash == f.KeyHash:
			require.Nil(m.t, other.holder, "entries %d and %d of one key are with two consumers", p, q)
			// A chunk follows the first of its message, past all that waits for the slot.
			mayPass := other.DeliverAt != 0 || f.Chunk.Index > 0
			require.False(m.t, earlier && !mayPass, "entry %d overtakes %d of its key", p, q)
		}
	}
}
