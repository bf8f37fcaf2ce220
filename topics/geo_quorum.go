package topics

import (
	"slices"
	"time"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/session"
)

// maxFarewell is how long the end of a producer waits behind its receipts. Those that
// are not due by then are dropped, and its client sends their messages again.
const maxFarewell = 5 * time.Second

// A quorum holds receipts back until need of the clusters have their entries. It goes
// by the replicators' cursors, which nothing but the other cluster's receipt moves past
// an entry of a synchronous topic. It stores nothing.
type quorum struct {
	need int // 0 unless the topic is synchronous
	of   []string
	// owed are in the order of their entries. The connections' credits bound them.
	owed []debt
	// due counts each producer's Receipts that are owed, or will be once they are durable.
	due       map[session.Session]int
	farewells []farewell // the earliest first
}

type debt struct {
	to       session.Session
	end      entry.Position
	receipts Receipts
}

type farewell struct {
	session session.Session
	by      time.Time
}

// receipt confirms a Publish. A duplicate waits like the rest, since what it repeats
// may be nowhere else yet.
func (t *core) receipt(to session.Session, receipts Receipts) {
	q := &t.geo.quorum
	if q.need == 0 {
		t.answer(to.Conn, receipts)
		return
	}
	if q.due == nil {
		q.due = map[session.Session]int{}
	}
	q.due[to]++
	d := debt{to, t.index.End, receipts}
	t.then(func() {
		// Or else one cut link could take all of the node's credit.
		t.send(to.Conn, Held{to.ID})
		q.owed = append(q.owed, d)
		t.releaseReceipts()
	})
}

// copied reports whether enough clusters have all entries before end.
func (t *core) copied(end entry.Position) bool {
	copies := 0
	for _, p := range t.geo.peers {
		if p.sub != nil && p.sub.hold >= end && slices.Contains(t.geo.of, p.cluster) {
			copies++
		}
	}
	return copies >= t.geo.need
}

func (t *core) releaseReceipts() {
	for q := &t.geo.quorum; len(q.owed) > 0 && t.copied(q.owed[0].end); {
		d := q.owed[0]
		q.owed[0], q.owed = debt{}, q.owed[1:]
		t.send(d.to.Conn, d.receipts)
		if q.due[d.to]--; q.due[d.to] == 0 {
			t.settleUp(d.to)
		}
	}
}

// sayEnded tells a producer that it has ended, behind the receipts that it is due.
func (t *core) sayEnded(s session.Session) {
	q := &t.geo.quorum
	if q.due[s] == 0 {
		t.confirm(s.End())
		return
	}
	t.then(func() {
		if q.due[s] == 0 {
			t.do(send(s.End()))
		} else {
			q.farewells = append(q.farewells, farewell{s, t.now.Add(maxFarewell)})
		}
	})
}

// settleUp follows a producer's last receipt.
func (t *core) settleUp(s session.Session) {
	q := &t.geo.quorum
	delete(q.due, s)
	waiting := len(q.farewells)
	if q.farewells = slices.DeleteFunc(q.farewells, func(f farewell) bool { return f.session == s }); len(q.farewells) < waiting {
		t.do(send(s.End()))
	}
}

func (t *core) tickFarewells() {
	for q := &t.geo.quorum; len(q.farewells) > 0 && !q.farewells[0].by.After(t.now); {
		s := q.farewells[0].session
		q.owed = slices.DeleteFunc(q.owed, func(d debt) bool { return d.to == s })
		t.settleUp(s)
	}
}

func (q *quorum) farewellAt() time.Time {
	if len(q.farewells) == 0 {
		return time.Time{}
	}
	return q.farewells[0].by
}

// errNoQuorum returns why no send could be confirmed, however long it waited.
func (t *core) errNoQuorum() *fault.Error {
	if t.geo.need > 0 {
		if err := t.policies.CheckQuorum(t.Cluster); err != nil {
			return fault.New(fault.NotAllowed, "%v", err)
		}
	}
	return nil
}

// ErrSynchronousTxn refuses a transaction's send. Its entry would be replicated only
// after the commit, and the commit waits for the entry's receipt.
var ErrSynchronousTxn = fault.New(fault.NotAllowed,
	"a topic that is replicated synchronously takes no sends in transactions; send without one, or disable sync-replication on the topic")
