package topics

import (
	"cmp"
	"slices"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/meter"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/persistence"
)

// An Outlet is what a replicator needs. It is to join the dispatcher as the only
// consumer, and to ack an entry only once the cluster has it, or is not meant to.
// The topic does not count it as a client.
type Outlet struct {
	Cluster           string
	Topic             names.Topic
	Incarnation       uint64
	Actor, Dispatcher kit.PID
	Reader            *persistence.Reader
}

// Replicating is a replicator's word to its topic.
type Replicating struct {
	Cluster string
	// Messages and Bytes have been confirmed since the last.
	Messages, Bytes int64
	Outflow
}

// An Outflow says how a replicator is doing.
type Outflow struct {
	// Oldest is the publish time of the first entry that is not confirmed, or 0.
	Oldest int64
	// Blocked is why the last attempt has failed, if it has.
	Blocked string
	// Address and Since are those of the connection, while there is one.
	Address string
	Since   time.Time
}

// ReplicationStats describe a topic's traffic with another cluster.
type ReplicationStats struct {
	Cluster string
	// Backlog counts the entries that the replicator has yet to pass. It is not known
	// while Starting.
	Backlog  int64
	Starting bool
	Outflow
	In, Out        meter.Reading
	InboundAddress string
	InboundSince   time.Time
}

// Lag returns the age of the oldest message that the cluster has not confirmed.
func (s ReplicationStats) Lag(now time.Time) time.Duration {
	if s.Oldest == 0 {
		return 0
	}
	return max(now.Sub(time.UnixMilli(s.Oldest)), 0)
}

// geo is empty on a topic that has nothing to do with other clusters.
type geo struct {
	peers []*peer // in the order of their names
	quorum
}

// A peer is another cluster that the topic sends to or has heard from.
type peer struct {
	cluster string
	sub     *subscription // nil unless it is sent to
	outflow Outflow
	feed    *feed
	in, out meter.Meter
}

func (t *core) peer(cluster string) *peer {
	i, known := slices.BinarySearchFunc(t.geo.peers, cluster, func(p *peer, name string) int { return cmp.Compare(p.cluster, name) })
	if !known {
		t.geo.peers = slices.Insert(t.geo.peers, i, &peer{cluster: cluster})
	}
	return t.geo.peers[i]
}

func replicates(subscription string) bool {
	_, kept := names.ReplicatorOf(subscription)
	return kept
}

// replicate gives the topic a subscription for each cluster that its policies send
// to, and for no other. It runs before the topic takes anything under those policies.
func (t *core) replicate() {
	if t.retirement != nil || !t.persistent() {
		return
	}
	remotes := t.policies.Remotes(t.Cluster)
	for _, p := range t.geo.peers {
		p.sub = nil
	}
	for _, sub := range slices.Clone(t.subscriptions.list) {
		if cluster, kept := names.ReplicatorOf(sub.name); kept && !slices.Contains(remotes, cluster) {
			t.drop(sub)
		}
	}
	for _, cluster := range remotes {
		name, p := names.Replicator(cluster), t.peer(cluster)
		if t.subscriptions.byName[name] == nil {
			p.outflow = Outflow{}
			t.establish(NewSubscription{Name: name, Durable: true, Start: entry.Earliest})
		}
		p.sub = t.subscriptions.byName[name]
	}
	spared := t.geo.need > 0
	t.geo.need, t.geo.of = t.policies.Quorum(t.Cluster)
	if spared && t.geo.need == 0 {
		t.patrol.stale = true // It has passed over the backlogs to other clusters.
	}
	t.releaseReceipts()
}

func (t *core) replicating(msg Replicating) {
	p := t.peer(msg.Cluster)
	if p.outflow = msg.Outflow; msg.Messages > 0 {
		p.out.Add(t.now, msg.Messages, msg.Bytes)
	}
}

// replicators counts the topic's subscriptions that feed other clusters.
func (t *core) replicators() (n int) {
	for _, p := range t.geo.peers {
		if p.sub != nil {
			n++
		}
	}
	return n
}

// behind returns a cluster that may lack some of the topic's entries, or nil.
func (t *core) behind() *peer {
	for _, p := range t.geo.peers {
		if p.sub != nil && p.sub.hold < t.index.End {
			return p
		}
	}
	return nil
}

// errBehind returns why deleting the topic could lose messages.
func (t *core) errBehind() *fault.Error {
	switch p := t.behind(); {
	case p == nil:
		return nil
	case !p.sub.heard:
		return t.errDown(p.sub)
	default:
		return fault.New(fault.InUse, "%s has messages that cluster %s may lack; wait for it, or use force", t.ref.Name, p.cluster)
	}
}

func (t *core) replicationStats(now time.Time) (all []ReplicationStats) {
	for _, p := range t.geo.peers {
		s := ReplicationStats{Cluster: p.cluster, In: p.in.Read(now), Out: p.out.Read(now)}
		s.InboundAddress, s.InboundSince = p.feed.describe()
		if end := t.durable.Ledgers.End; p.sub != nil && !p.sub.heard {
			s.Starting = true
		} else if p.sub != nil {
			s.Outflow, s.Backlog = p.outflow, int64(end-min(max(p.sub.hold, t.index.First()), end))
		}
		if p.sub != nil || s.In.Messages > 0 || p.feed != nil {
			all = append(all, s)
		}
	}
	return all
}
