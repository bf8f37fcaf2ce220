package topics

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/cursors"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/policy"
	"github.com/geminga-mq/geminga/internal/session"
)

// A site is a topic of cluster east, and what it has said to one connection.
type site struct {
	*rig
	heard []any
}

var siteConn = kit.PID{ID: "connection"}

func newSite(t *testing.T) *site {
	s, settings := new(site), testSettings()
	settings.Cluster, settings.Deduplication = "east", true
	s.rig = newRig(t, settings, names.Persistent, func(seen any) {
		if letter, ok := seen.(send); ok && letter.To == siteConn {
			if _, held := letter.Message.(Held); !held {
				s.heard = append(s.heard, letter.Message)
			}
		}
	})
	s.start()
	return s
}

// tell returns what the topic says once nothing is left to do.
func (s *site) tell(msg any) []any {
	s.heard = nil
	if msg != nil {
		s.core.handle(msg, siteConn, s.now)
	}
	for s.step(true, true) {
	}
	return s.heard
}

func (s *site) govern(set policy.Set) []any {
	s.core.govern(set, s.now)
	s.core.replicate()
	return s.tell(nil)
}

func (s *site) copiedTo(cluster string, floor entry.Position) []any {
	return s.tell(cursors.Advanced{Subscription: s.core.peer(cluster).sub.id, Floor: floor})
}

func siteSession(id session.ID) session.Session { return session.Session{Conn: siteConn, ID: id} }

func inLedger7(from session.ID, numbers ...int64) Publish {
	msg := Publish{Session: siteSession(from)}
	for _, n := range numbers {
		msg.Sends = append(msg.Sends, Send{Header: entry.Header{Messages: 1, PublishTime: 100 + n}, Data: []byte{1}, Sequence: 7, LastSequence: n})
	}
	return msg
}

func TestATopicTakesEachCopyOnceUntilItsMarkIsDisowned(t *testing.T) {
	s := newSite(t)
	attach := func(id session.ID, forget *Mark) Mark {
		said := s.tell(Attach{Session: siteSession(id), Origin: &Origin{Cluster: "west", Forget: forget}})
		return *said[len(said)-1].(Attached).Mark
	}
	require.Equal(t, entry.Earliest, attach(1, nil).ID)
	s.tell(inLedger7(1, 0, 1, 4))
	s.crash(0)
	s.start()
	mark := attach(2, nil)
	require.Equal(t, Mark{Cluster: "west", ID: entry.ID{Ledger: 7, Entry: 4}, PublishTime: 104}, mark)
	require.Equal(t, []any{Receipts{Session: 2, IDs: []entry.ID{entry.Earliest, {Ledger: 1, Entry: 3}}}}, s.tell(inLedger7(2, 4, 5)))

	latest := attach(3, &mark)
	require.EqualValues(t, 5, latest.ID.Entry, "only the mark that has been judged is dropped")
	require.Empty(t, s.tell(inLedger7(2, 9)), "the newer replicator has ended the older")
	require.Equal(t, entry.Earliest, attach(4, &latest).ID)
	s.tell(inLedger7(4, 0))
	require.EqualValues(t, 5, s.core.index.End)
}

func TestAReceiptWaitsForItsQuorum(t *testing.T) {
	s := newSite(t)
	async := policy.Replication.With(policy.Set{}, []string{"east", "north", "south", "west"})
	s.govern(policy.SyncReplication.With(async, policy.Synchrony{Clusters: []string{"east", "north", "west"}}))
	attach := func(id session.ID) {
		require.IsType(t, Attached{}, s.tell(Attach{Session: siteSession(id), Client: session.Client{Name: "p"}, Access: Shared})[0])
	}
	attach(1)
	require.Empty(t, s.tell(inLedger7(1, 10)))
	require.Empty(t, s.tell(Publish{Session: siteSession(1), Sends: []Send{{Header: entry.Header{Messages: 1}, Sequence: 11}}}))
	require.Empty(t, s.copiedTo("west", 2))
	require.Empty(t, s.copiedTo("south", 2), "it is not named")
	require.Equal(t, []any{Receipts{Session: 1, IDs: []entry.ID{{Ledger: 1}}}}, s.copiedTo("north", 1))

	// An end waits behind the receipts, but not for ever.
	require.Empty(t, s.tell(Detach{siteSession(1)}))
	s.now = s.core.geo.farewellAt()
	require.Equal(t, []any{session.Ended{Session: 1}}, s.tell(nil))

	attach(2)
	require.Empty(t, s.tell(Publish{Session: siteSession(2), Sends: []Send{{Header: entry.Header{Messages: 1}, Sequence: 11}}}), "a duplicate waits too")
	require.Empty(t, s.tell(Detach{siteSession(2)}))
	require.Equal(t, []any{Receipts{Session: 2, IDs: []entry.ID{entry.Earliest}}, session.Ended{Session: 2}}, s.copiedTo("north", 2))

	attach(3)
	require.Empty(t, s.tell(Publish{Session: siteSession(3), Sends: []Send{{Header: entry.Header{Messages: 1}, Sequence: 12}}}))
	require.Len(t, s.govern(async), 1, "without the policy there is nothing to wait for")
}

func TestATopicRestsOnlyOnceEveryClusterHasItsEntries(t *testing.T) {
	s := newSite(t)
	s.govern(policy.Replication.With(policy.Set{}, []string{"east", "north", "west"}))
	s.tell(Attach{Session: siteSession(1), Access: Shared})
	s.tell(inLedger7(1, 0))
	s.tell(Detach{siteSession(1)})
	s.copiedTo("north", 1)
	require.Zero(t, s.core.idleAt())
	require.ErrorContains(t, s.tell(Delete{})[0].(error), "cluster west may lack")
	require.Empty(t, s.core.stats().Subscriptions)

	s.govern(policy.Replication.With(policy.Set{}, []string{"east", "north"}))
	require.NotZero(t, s.core.idleAt())
	require.Len(t, s.replayed().stored, 1)
}

func TestAReplicatedSubscriptionDoesNotExpire(t *testing.T) {
	s := newSite(t)
	s.govern(policy.SubscriptionExpiry.With(policy.Set{}, 1))
	for _, name := range []string{"plain", "replicated"} {
		s.tell(CreateSubscription{NewSubscription{Name: name, Durable: true, Replicated: name == "replicated"}})
	}
	for range 2 {
		s.core.sweep()
		s.core.now = s.core.now.Add(time.Hour)
	}
	require.Len(t, s.core.subscriptions.list, 1)
	require.Equal(t, "replicated", s.core.subscriptions.list[0].name)
}
