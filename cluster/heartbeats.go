package cluster

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	protocluster "github.com/asynkron/protoactor-go/cluster"

	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/mesh"
	"github.com/geminga-mq/geminga/internal/sleep"
	"github.com/geminga-mq/geminga/internal/version"
	"github.com/geminga-mq/geminga/persistence"
)

// announcePause is the least time between two heartbeats.
const announcePause = 5 * time.Millisecond

// formats are those of the records that this release reads. A release that adds
// one may write it only once every member lists it here.
var formats = []int{persistence.RecordFormat}

func (m *Member) beatSubject() string { return m.scope() + ".heartbeat" }

// announce has a heartbeat sent now, because others wait for its news.
func (m *Member) announce() { sleep.Wake(m.beat) }

func (m *Member) beats() {
	for {
		beat := m.heartbeat()
		m.roster.hear(beat, m.catalog.View(), time.Now())
		m.publish(beat)
		// The more there is to say, the less often it is said.
		time.Sleep(announcePause + time.Duration(len(beat.Copies))*50*time.Microsecond)
		select {
		case <-m.alive.Done():
			return
		case <-m.beat:
		case <-time.After(beatInterval):
		}
	}
}

func (m *Member) publish(beat *heartbeat) {
	data, err := mesh.Encode(beat)
	if err == nil {
		err = m.nats.Publish(m.beatSubject(), data)
	}
	if err != nil {
		m.cfg.Log.Debug("heartbeat not sent", "cause", err)
	}
}

func (m *Member) identity() *heartbeat {
	return &heartbeat{
		ID: m.id, Process: m.cfg.System.Proto().ID, Name: m.cfg.Store.Node(), Zone: m.cfg.Zone, Version: version.String(),
		Cluster: m.clusterID(), ClusterName: m.cfg.Name, Formats: formats, URLs: m.cfg.URLs, HasData: m.hasData,
	}
}

func (m *Member) heartbeat() *heartbeat {
	beat := m.identity()
	beat.Observer, beat.Damaged = m.cfg.Observer(), m.cfg.Store.Damage() != nil
	beat.Placement, beat.Leaving, beat.Refusal = m.placement.PID(), m.leaving.Load(), m.cfg.Refusal()
	for _, n := range m.census().where(node.removed) {
		beat.Removed = append(beat.Removed, n.ID)
	}
	beat.Copies, beat.Owned = map[uint32]progress{}, map[uint32]*ownership{}
	for _, k := range m.allKeepers() {
		k.shared.Lock()
		if k.shared.holds {
			beat.Copies[k.bundle.Number] = k.shared.progress
		} else if !k.shared.failed {
			beat.Copying = append(beat.Copying, k.bundle.Number)
		}
		if t := k.shared.tenure; k.shared.says != nil {
			says := *k.shared.says
			says.Owned = time.Since(t.began)
			if load := t.load.Load(); load != nil {
				says.Load = *load
			}
			if k.bundle == catalog.Bundle {
				says.Actor = t.actor.PID()
			}
			beat.Owned[k.bundle.Number] = &says
		}
		k.shared.Unlock()
	}
	return beat
}

// listen passes on the heartbeats of other processes.
func (m *Member) listen(conn Bus, hear func(*heartbeat)) error {
	return conn.Listen(m.beatSubject(), func(data []byte) {
		var beat heartbeat
		if mesh.Decode(data, &beat) == nil && beat.Process != m.cfg.System.Proto().ID {
			hear(&beat)
		}
	})
}

// conflict says why this node cannot be in one cluster with another, if it cannot.
func conflict(me, other *heartbeat) error {
	switch {
	case other.Gone:
		return nil
	case other.ClusterName != me.ClusterName:
		return fmt.Errorf("node %s is in the cluster %q, and cluster.name is %q; mend that or cluster.peers", other.Name, other.ClusterName, me.ClusterName)
	case me.Cluster != "" && other.Cluster != "" && other.Cluster != me.Cluster:
		return fmt.Errorf("the data directory belongs to another cluster (%s) than node %s does (%s); mend cluster.peers, or use an empty node.data_dir",
			me.Cluster, other.Name, other.Cluster)
	case slices.Contains(other.Removed, me.ID):
		return errRemoved
	case other.ID == me.ID:
		return fmt.Errorf("node %s is running on a copy of this data directory; use an empty node.data_dir", other.Name)
	case other.Name == me.Name:
		return fmt.Errorf("a node named %q is already in the cluster; give each its own node.name", me.Name)
	case !slices.Contains(other.Formats, persistence.RecordFormat):
		return fmt.Errorf("node %s (version %s) reads the formats %v, and this version writes %d; upgrade one release at a time",
			other.Name, other.Version, other.Formats, persistence.RecordFormat)
	case me.HasData && (other.Cluster != "" || other.HasData):
		return fmt.Errorf("the data directory holds a single node's data, and so does node %s or its cluster; only one node can bring data, as it founds the cluster; use an empty node.data_dir",
			other.Name)
	}
	return nil
}

// provider is the Proto.Actor cluster's source of members. That blocks a dropped
// member's id for good, so a silent node stays until it has left, restarted or
// been removed.
type provider struct {
	mu      sync.Mutex
	cluster *protocluster.Cluster
}

// StartMember implements protocluster.ClusterProvider.
func (p *provider) StartMember(c *protocluster.Cluster) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cluster = c
	return nil
}

// StartClient implements protocluster.ClusterProvider.
func (p *provider) StartClient(c *protocluster.Cluster) error { return p.StartMember(c) }

// Shutdown implements protocluster.ClusterProvider.
func (p *provider) Shutdown(bool) error { return p.StartMember(nil) }

func (p *provider) update(c *census) {
	var members protocluster.Members
	for _, n := range c.where(func(n node) bool { return !n.Gone && !n.removed() }) {
		if host, port, err := net.SplitHostPort(n.Placement.Address); err == nil {
			number, _ := strconv.ParseInt(port, 10, 32)
			members = append(members, &protocluster.Member{Id: n.Process, Host: host, Port: int32(number), Kinds: []string{topicKind}})
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cluster != nil {
		p.cluster.MemberList.UpdateClusterTopology(members)
	}
}
